"""Only a compiler reads ExtBinary's offset table, or GCC's format."""
import re
import struct

import pytest
from support import PROGRAMS, build, parse_profile, profmill, record, run, saved, source_file
from support.extbinary import llvm_text, merge_error, merged, merged_text
from support.random_profiles import write_profile

SOURCE = """int first(int x) {
    return x + 1;
}
int second(int x) {
    return x * 3;
}
"""


@pytest.mark.parametrize("options", [[], ["--use-md5"], ["--compress-all-sections"],
                                     ["--split-layout"]])
def test_clang_finds_functions_among_many_shards(options, tmp_path):
    others = write_profile(tmp_path, "nested", functions=200, names=[f"f{i}" for i in range(200)])
    ours = saved(tmp_path / "ours", "first:70:70\n 1: 70\nsecond:900:900\n 1: 900\n")
    profile = saved(tmp_path / "profile", merged(others, ours, *options))
    code = run("clang-22", "-O2", "-g", f"-fprofile-sample-use={profile}", "-S", "-emit-llvm",
               "-o-", saved(tmp_path / "code.c", SOURCE)).stdout
    assert re.findall(r'"function_entry_count", i64 (\d+)', code) == ["70", "900"]


def test_gcc_applies_the_counts_of_a_trace(tmp_path):
    trace = record(build("calls.c", compiler="gcc"))
    profile = tmp_path / "calls.afdo"
    profmill("generate", "--binary", trace.program, "--format=gcc", "-o", profile, trace.data)
    result = run("gcc", "-O2", "-g", f"-fauto-profile={profile}", "-c", PROGRAMS / "calls.c",
                 f"-fdump-ipa-afdo-blocks-details={tmp_path / 'dump'}", "-o", tmp_path / "calls.o")
    assert not result.stderr
    dump = (tmp_path / "dump").read_text()
    functions = parse_profile(merged_text(profile))
    entry_counts = re.findall(r"ENTRY \[always\] +count:(\d+) \(auto FDO\)", dump)
    for name in "leaf", "serve":
        assert functions[name].head > 100 and str(functions[name].head) in entry_counts
    indirect_call = max(functions["serve"].targets.values(), key=len).values()
    assert f"hist->count {max(indirect_call)} hist->all {sum(indirect_call)}" in dump


def test_gcc_gets_the_largest_count_of_a_line(tmp_path):
    text = b"f:1:900\n 1: 900\n 2: 3\n 2.1: 700\n 2.2: 5\n"
    profile = saved(tmp_path / "profile", merged("-", "--gcc", input=text))
    source = saved(tmp_path / "f.c", "void g(void); void f(int x) {\n  if (x)\n    g();\n}\n")
    run("gcc", "-O2", "-g", f"-fauto-profile={profile}", "-c", source, "-o", tmp_path / "f.o",
        f"-fdump-ipa-afdo-blocks-details={tmp_path / 'dump'}")
    counts = re.findall(r"basic block \d+, loop depth 0, count (\d+)",
                        (tmp_path / "dump").read_text())
    assert counts == ["900", "700", "900"]


def test_gccs_discriminators_stay_whole_and_call_chains_are_ignored(tmp_path):
    # Read as Clang's, the later discriminators of this line would say that it was unrolled.
    calls = "".join(f" if (i & {1 << bit}) sink += i;" for bit in range(16))
    code = ("volatile int sink;\nint main(void) {\n  for (int i = 0; i < 300000; i++) {\n"
            f"   {calls}\n  }}\n}}\n")
    trace = record(build(source_file("line.c", code), "-O0", compiler="gcc"), stacks=True)
    profile = tmp_path / "line.afdo"
    profmill("generate", "--binary", trace.program, "--format=gcc", "-o", profile, trace.data)
    body = parse_profile(merged_text(profile))["main"].body
    table = run("readelf", "--debug-dump=rawline", trace.program).stdout
    written = {place[2:] for place in body if place.startswith("2.")}
    assert {"9", "25"} < written <= set(re.findall(r"set Discriminator to (\d+)", table))
    assert max(body.values()) < 1.2 * body["2"]


def counts_of(text):
    """All but the totals, which GCC's format does not store."""
    return {name: [(part.name, part.head, part.body, part.targets, list(part.inlined))
                   for part in function.walk()] for name, function in parse_profile(text).items()}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("version", [1, 2])
def test_random_profiles_survive_gccs_format(version, seed, tmp_path):
    source = write_profile(tmp_path, "nested", seed)
    file = merged(source, "--gcc", f"--gcov-version={version}")
    assert file.startswith(b"adcg" + struct.pack("<I", version))
    text = merged_text(saved(tmp_path / "gcov", file))
    assert counts_of(text) == counts_of(merged_text(source))
    for function in parse_profile(text).values():
        assert function.total == sum(sum(part.body.values()) for part in function.walk())


def test_llvm_reads_version_1_under_its_old_number(tmp_path):
    text = "main:30:1\n 1: 10 g:7 f:3\n 2.1: f:20\n  1: 20\nf:3:3\n 1: 3\n"
    file = merged("-", "--gcc", "--gcov-version=1", input=text.encode())
    legacy = saved(tmp_path / "legacy", b"adcg*704" + file[8:])
    assert llvm_text(legacy) == merged_text(legacy) == text
    assert "gcov version 3" in merge_error(saved(tmp_path / "new", b"adcg\3\0\0\0" + file[8:]))


def test_gccs_format_refuses_wide_discriminators():
    result = profmill("merge", "-", "--gcc", input="f:1:1\n 1.65536: 1\n", status=1)
    assert "cannot hold discriminators above 65535" in result.stderr
