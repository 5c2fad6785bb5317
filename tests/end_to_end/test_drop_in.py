"""Under the names of the tools that profmill replaces, the command lines of the manuals of Clang,
Linux, Rust, GCC and Android, and Perforator's, work as they are written."""
import re
import shlex
import shutil

import pytest
from support import (LINES, PROBES, PROFMILL, assert_same_text, build, generate, oracle,
                     parse_profile, profdata, profmill, record, run)

LINKS = PROFMILL.parent / "drop-in"
FLOW_SENSITIVE = (*LINES, "-mllvm", "-enable-fs-discriminator")


def tool(line, folder, **options):
    name, *words = shlex.split(line)
    return run(LINKS / name, *words, cwd=folder, **options)


def autofdo_text(trace, folder):
    """The counts that llvm-profgen finds, as offsets in the file."""
    counts = oracle(trace, "--skip-symbolization", "--use-offset=false").text.splitlines()
    headers = run("readelf", "-lW", trace.program).stdout
    offset, address = re.search(r"LOAD +(\S+) (\S+).* E ", headers).groups()
    bias = int(address, 16) - int(offset, 16)
    lines = [re.sub(r"\w+(?=[-:])", lambda m: f"{max(0, int(m[0], 16) - bias):x}", line)
             for line in counts]
    lines.insert(1 + int(lines[0]), "0")
    (folder / "counts.txt").write_text("\n".join(lines) + "\n")
    return (folder / "counts.txt").read_text()


def lay_out(trace, folder):
    for name in "code", "program", "vmlinux", "BIN":
        (folder / name).symlink_to(trace.program)
    (folder / "perf.data").symlink_to(trace.data)
    (folder / "code.perf.data.script").symlink_to(trace.script)
    return trace


@pytest.fixture
def trace(tmp_path):
    return lay_out(record(build("calls.c", *LINES)), tmp_path)


@pytest.mark.parametrize("line, output, format", [
    ("llvm-profgen --binary=./code --output=code.prof --perfdata=perf.data",
     "code.prof", "extbinary"),
    ("llvm-profgen --binary=./code --output=code.prof --perfscript=code.perf.data.script",
     "code.prof", "extbinary"),
    ("llvm-profgen -binary code -o a.prof -ps code.perf.data.script -format text -color",
     "a.prof", "text"),
    ("create_llvm_prof --binary=./code --out=code.prof", "code.prof", "text"),
    ("create_llvm_prof --binary=./code --gcov=code.prof --noprof_sym_list", "code.prof", "text"),
    ("create_llvm_prof --binary=vmlinux --profile=perf.data --format=extbinary --out=kernel.afdo",
     "kernel.afdo", "extbinary"),
    ("create_llvm_prof -profile counts.txt -profiler text -binary vmlinux -out a.prof "
     "-format binary", "a.prof", "binary"),
    ("create_llvm_prof --profiler text --format extbinary --binary BIN --out OUT "
     "--profile /dev/stdin", "OUT", "extbinary"),
])
def test_command_line_gives_the_oracles_bytes(line, output, format, trace, tmp_path):
    tool(line, tmp_path, input=autofdo_text(trace, tmp_path))
    assert (tmp_path / output).read_bytes() == oracle(trace, format=format).path.read_bytes()


@pytest.mark.parametrize("has_marker", [True, False])
def test_flow_sensitive_discriminators_of_androids_kernel(has_marker, tmp_path):
    trace = record(build("calls.c", *FLOW_SENSITIVE))
    autofdo_text(trace, tmp_path)
    stripping = [] if has_marker else ["--strip-symbol=__llvm_fs_discriminator__"]
    run("llvm-objcopy-22", *stripping, trace.program, tmp_path / "vmlinux")
    tool("create_llvm_prof --profiler=text --binary=vmlinux --profile=counts.txt "
         "--format=extbinary --use_fs_discriminator --out=kernel.afdo --prof_sym_list=false",
         tmp_path)
    expected = oracle(trace, format="extbinary").path
    assert (tmp_path / "kernel.afdo").read_bytes() == expected.read_bytes()


def test_symbol_list_of_create_llvm_prof(trace, tmp_path):
    tool("create_llvm_prof --binary=code --out=a --format=extbinary --prof_sym_list", tmp_path)
    listed = profdata("show", "--sample", "--show-prof-sym-list", tmp_path / "a").stdout
    assert "never_called" in listed.split("Dump profile symbol list")[1]


def test_create_llvm_prof_writes_a_flat_profile_by_lines(tmp_path):
    trace = lay_out(record(build("calls.c", *PROBES), stacks=True), tmp_path)
    tool("create_llvm_prof --binary=code --out=a", tmp_path)
    assert_same_text((tmp_path / "a").read_text(), generate(
        trace.program, trace.data, "--ignore-stack-samples", "--use-dwarf-correlation"))
    assert not parse_profile((tmp_path / "a").read_text())["serve"].metadata


@pytest.mark.parametrize("line, output, version", [
    ("create_gcov --binary=program --profile=perf.data --gcov=profile.afdo -gcov_version=2",
     "profile.afdo", 2),
    ("create_gcov --binary=program --gcov_version 1", "fbdata.afdo", 1),
    ("create_gcov --binary=program", "fbdata.afdo", 2),
])
def test_create_gcov(line, output, version, tmp_path):
    trace = lay_out(record(build("calls.c", compiler="gcc")), tmp_path)
    tool(line, tmp_path)
    written = (tmp_path / output).read_bytes()
    assert written[:8] == b"adcg" + version.to_bytes(4, "little")
    assert written == profmill("generate", "--binary", trace.program, "--format=gcc", "-o", "-",
                               f"--gcov-version={version}", trace.data, text=False).stdout


def test_llvm_profdata(trace, tmp_path):
    other = record(trace.program, seed=2)
    for name, source in ("one.afdo", trace), ("two.afdo", other):
        shutil.copy(oracle(source, format="extbinary").path, tmp_path / name)
    (tmp_path / "words").write_text("--sparse --sample\n'one.afdo' two.afdo\n")
    profdata("merge", "--sample", "-o", "expected", "one.afdo", "two.afdo", cwd=tmp_path)
    for line in "merge -o all.afdo one.afdo two.afdo", "merge -o all.afdo @words":
        tool(f"llvm-profdata {line}", tmp_path)
        assert (tmp_path / "all.afdo").read_bytes() == (tmp_path / "expected").read_bytes()
    for line in "show --sample --all-functions --counts all.afdo", \
            "overlap --sample one.afdo two.afdo":
        expected = profdata(*line.split(), cwd=tmp_path).stdout
        assert tool(f"llvm-profdata {line}", tmp_path).stdout == expected


def test_a_name_may_end_in_a_version(trace, tmp_path):
    (tmp_path / "llvm-profgen-22").symlink_to(PROFMILL)
    run(tmp_path / "llvm-profgen-22", "--binary=code", "--pd=perf.data", "--format=text", "-o", "a",
        cwd=tmp_path)
    assert_same_text((tmp_path / "a").read_text(), oracle(trace).text)


@pytest.mark.parametrize("option, topic", [("--show-mmap-events", "Mmap:"),
                                           ("--show-density", "Functions with density")])
def test_lines_that_scripts_read(option, topic, trace, tmp_path):
    expected = oracle(trace, option).stdout
    assert topic in expected
    line = f"llvm-profgen --binary=code --perfscript=code.perf.data.script -o a {option}"
    assert tool(line, tmp_path).stdout == expected


# llvm-profgen's help leaves these out.
UNLISTED = """
    csspgo-preinliner gen-cs-nested-profile use-context-cost-for-preinliner sort-profiled-scc-member
    csspgo-replay-preinline mark-all-context-preinlined generate-merged-base-profiles use-md5
    fill-zero-for-all-funcs populate-profile-symbol-list extbinary-write-vtable-type-prof
    profile-summary-contextless csspgo-preinliner-multiplier-for-previous-inlining=1
    sample-profile-hot-inline-threshold=1 sample-profile-cold-inline-threshold=1
    sample-profile-inline-limit-min=1 sample-profile-inline-limit-max=1 compress-recursion=1
    sample-profile-inline-growth-limit=1 profile-summary-cutoff-cold=1 profile-summary-cold-count=1
    profile-summary-cutoff-hot=1 profile-summary-hot-count=1 profile-symbol-list-cutoff=1""".split()


def options_of(*command):
    """Each option in an LLVM tool's help, with a value if it takes one."""
    listed = re.findall(r"^ +--?([\w-]+)(=<[^>]*>)?.*\n(?:    =(\w+))?",
                        run(*command, "--help-hidden").stdout, re.MULTILINE)
    aliases_with_values = "o", "f", "j", "r", "pd", "ps", "up"
    return [f"{name}={choice or 1}" if value or name in aliases_with_values else name
            for name, value, choice in listed]


@pytest.mark.release_only
@pytest.mark.parametrize("command, more, refusals", [
    (["llvm-profgen"], UNLISTED, 6), (["llvm-profdata", "merge"], [], 8),
    (["llvm-profdata", "show"], [], 9), (["llvm-profdata", "overlap"], [], 2),
], ids=["profgen", "merge", "show", "overlap"])
def test_every_llvm_option_is_taken_or_refused_with_a_reason(command, more, refusals):
    name, *words = command
    errors = [run(LINKS / name, *words, f"--{option}", "--version", status=None).stderr
              for option in options_of(f"{name}-22", *words) + more]
    refused = [error for error in errors if error]
    assert [error for error in refused if not re.search("not supported|does not", error)] == []
    assert len(errors) > 10 and len(refused) == refusals, refused


@pytest.mark.parametrize("line, message", [
    ("llvm-profgen --binary=code --show-disassembly-only", "llvm-profgen itself"),
    ("llvm-profgen --binray=code", "did you mean --binary?\nTry 'llvm-profgen --help'"),
    ("llvm-profdata order a.profdata", "instrumentation profiles"),
    ("llvm-profdata merge --instr -o a b", "Try 'llvm-profdata merge --help'"),
    ("create_llvm_prof --binary=code --out=a --profiler=prefetch", "not one of perf|text"),
    ("create_llvm_prof --binary=code --out=a --format=propeller", "'propeller' is not one of"),
    ("create_llvm_prof --binary=code --out=a --use_lbr false", "unexpected argument 'false'"),
    ("create_gcov --binary=code --sample_threshold_frac=0.1", "--sample_threshold_frac"),
])
def test_wrong_usage(line, message, trace, tmp_path):
    assert message in tool(line, tmp_path, status=2).stderr


@pytest.mark.parametrize("name", ["llvm-profgen", "create_llvm_prof", "create_gcov"])
def test_help_is_in_the_tools_words(name, tmp_path):
    assert tool(f"{name} --help", tmp_path).stdout.startswith(f"  {name} --binary=")


def test_instrumentation_profiles_are_named(tmp_path):
    run(build("calls.c", "-fprofile-generate"), "10", env={"LLVM_PROFILE_FILE": tmp_path / "raw"})
    profdata("merge", "raw", "-o", "indexed", cwd=tmp_path)
    profdata("merge", "raw", "--text", "-o", "text", cwd=tmp_path)
    for name in "raw", "indexed", "text":
        for line in f"llvm-profdata merge -o out {name}", f"llvm-profdata show {name}":
            assert "instrumentation" in tool(line, tmp_path, status=1).stderr


def test_a_coff_binary_is_named(trace, tmp_path):
    (tmp_path / "a.c").write_text("int main(void) { return 0; }")
    run("clang-22", "--target=x86_64-windows-msvc", "-c", "a.c", "-o", "a.obj", cwd=tmp_path)
    run("lld-link-22", "/entry:main", "/nodefaultlib", "a.obj", "/out:a.exe", cwd=tmp_path)
    line = "llvm-profgen --binary=a.exe --perfdata=perf.data -o a"
    assert "COFF" in tool(line, tmp_path, status=1).stderr
