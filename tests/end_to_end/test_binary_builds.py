"""One program under many compilers, linkers and kinds of debug info, against llvm-profgen."""
import re
import shutil

import pytest

from support import (AARCH64, LINES, PROBES, assert_same_text, build, cached, generate, oracle,
                     profgen, profmill, record, run, source_file, total_samples)
from support.binaries import split_probe_program

SAMPLES = 500
FLOW_SENSITIVE = ("-mllvm", "-enable-fs-discriminator")
SPLIT_COLD_CODE = ("-fsplit-machine-functions", "-mllvm", "-mfs-split-ehcode")
BRANCH_PROTECTION = (*AARCH64, "-mbranch-protection=standard")


def assert_equals_the_oracle(trace, tmp_path, binary=None):
    binary = binary or trace.program
    expected = oracle(trace, binary=binary).text
    assert len(expected.splitlines()) > 30
    for threads, source in [(1, trace.data), (2, trace.script), (7, trace.data)]:
        assert_same_text(generate(binary, source, f"--threads={threads}"), expected)
    if " !" in expected:  # LLVM writes functions' metadata in the order of a hash table.
        return
    profmill("generate", "--binary", binary, "-o", tmp_path / "profile", trace.data)
    expected_bytes = oracle(trace, binary=binary, format="extbinary").path.read_bytes()
    assert (tmp_path / "profile").read_bytes() == expected_bytes


@pytest.mark.parametrize("flags", [
    ("-no-pie", "-Wl,--no-rosegment"),
    ("-Wl,-z,separate-code", "-Wl,-z,max-page-size=0x200000"),
    ("-fuse-ld=bfd", "-Wl,-z,noseparate-code", "-gdwarf-4"),
    ("-fuse-ld=bfd", "-no-pie", "-Wl,-z,max-page-size=0x200000", "-gdwarf-2"),
    ("-fuse-ld=gold", "-gdwarf-3"),
    ("-static", "-gdwarf64"),
    ("-static-pie", "-fuse-ld=bfd", "-Wl,--build-id=none"),
    ("-gz=zlib", "-gline-tables-only"),
    ("-gz=zstd", "-fno-debug-info-for-profiling", "-fno-unique-internal-linkage-names"),
    ("-gsplit-dwarf", "-gdwarf-4"),
    ("-gsplit-dwarf", "-fsplit-dwarf-inlining"),
    ("-fbasic-block-sections=all",),
    FLOW_SENSITIVE,
    (*BRANCH_PROTECTION, "-Wl,-z,max-page-size=0x10000"),
], ids=" ".join)
def test_lines(flags, tmp_path):
    assert_equals_the_oracle(record(build("calls.c", *LINES, *flags), samples=SAMPLES), tmp_path)


@pytest.mark.parametrize("flags", [
    (*LINES, *BRANCH_PROTECTION),
    (*LINES, *FLOW_SENSITIVE, "-gsplit-dwarf"),
    (*PROBES, *BRANCH_PROTECTION),
    (*PROBES, *FLOW_SENSITIVE),
    (*PROBES, "-fuse-ld=bfd", "-no-pie", "-gdwarf-4", "-gz=zlib"),
    (*PROBES, "-ffunction-sections", "-Wl,--gc-sections", "-gsplit-dwarf"),
    (*PROBES, "-gline-tables-only"),
    (*PROBES, "-g0"),
], ids=" ".join)
def test_contexts(flags, tmp_path):
    trace = record(build("calls.c", *flags), stacks=True, samples=SAMPLES)
    assert_equals_the_oracle(trace, tmp_path)


@pytest.mark.parametrize("stacks", [False, True])
def test_probes_of_split_functions(stacks, tmp_path):
    trace = record(split_probe_program(), stacks=stacks, samples=SAMPLES)
    assert_equals_the_oracle(trace, tmp_path)


def test_segments_out_of_address_order(tmp_path):
    """llvm-profgen misreads these, so it gets the same code with its headers in order."""
    def link(*sections):
        script = source_file("order.lds", f"SECTIONS {{ {' '.join(sections)} }} INSERT AFTER .bss;")
        return build("calls.c", *LINES, "-ffunction-sections", "-no-pie", "-T", script)

    low = ".low 0x2000000 : AT(0x2000000) { *(.text.interpret) }"
    high = ".high 0x3000000 : AT(0x3000000) { *(.text.leaf .text.serve) }"
    trace = record(link(high, low), stacks=True, samples=SAMPLES)
    sections = run("readelf", "--sections", trace.program).stdout
    assert sections.index(".high") < sections.index(".low")
    # It also takes all mappings for one, and needs none at fixed addresses.
    bare = re.sub(r"^PERF_RECORD.*\n", "", trace.script.read_text(), flags=re.M)
    (tmp_path / "script").write_text(bare)
    expected = profgen(link(low, high), "--perfscript", tmp_path / "script", "--format=text").text
    assert "interpret" in expected and "serve" in expected
    for source in [trace.data, trace.script]:
        assert_same_text(generate(trace.program, source), expected)


def test_split_exception_handlers(tmp_path):
    program = build("shapes.cpp", *LINES, *SPLIT_COLD_CODE)
    assert ".cold" in run("nm", program).stdout
    assert_equals_the_oracle(record(program, stacks=True), tmp_path)


def test_gcc(tmp_path):
    program = build("calls.c", "-gz=zlib", compiler="gcc")
    assert_equals_the_oracle(record(program, samples=SAMPLES), tmp_path)


def thin_lto_sources():
    """Two files with a static function of one name, which the other file comes to call."""
    part = """
        __attribute__((noinline)) static unsigned helper(unsigned value) {
            for (unsigned left = value % LIMIT; left; left--)
                value = value * 31 % 1009;
            return value;
        }
        unsigned ENTRY(unsigned value) { return helper(value) + helper(value / 2); }
    """
    main = """
        unsigned first(unsigned), second(unsigned);
        int __real_main(int, char **);
        int __wrap_main(int argc, char **argv) {
            volatile unsigned sum = 0;
            for (unsigned i = 0; i < 10000; i++)
                sum += first(i + argc) + second(sum);
            return __real_main(argc, argv);
        }
    """
    return ["calls.c", source_file("wrapper.c", main),
            source_file("first.c", "#define ENTRY first\n#define LIMIT 3\n" + part),
            source_file("second.c", "#define ENTRY second\n#define LIMIT 5\n" + part)]


@pytest.mark.parametrize("flags, stacks", [
    (("-fdebug-info-for-profiling",), False),
    (LINES, True),
    ((*PROBES, "-funique-internal-linkage-names"), True),
])
def test_thin_lto(flags, stacks, tmp_path):
    program = build(thin_lto_sources(), "-flto=thin", "-Wl,--wrap=main", *flags)
    assert run("nm", program).stdout.count(".llvm.") >= 2
    assert_equals_the_oracle(record(program, stacks=stacks, samples=SAMPLES), tmp_path)


@pytest.mark.parametrize("linker", ["bfd", "lld-22"])
def test_shared_library(linker, tmp_path):
    flags = ("-shared", "-fPIC", "-Dmain=library_main", f"-fuse-ld={linker}")
    library = build("calls.c", *LINES, *flags, name="libcalls.so")
    main = "int library_main(int, char **); int main(void) { return library_main(1, 0); }"
    trace = record(build(source_file("main.c", main), library), samples=SAMPLES)
    assert_equals_the_oracle(trace, tmp_path, library)


@pytest.mark.parametrize("options", [(), ("--dwarf-5",)], ids=["gnu", "standard"])
def test_dwz(options, tmp_path):
    trace = record(build("calls.c", "-gz=zlib", compiler="gcc"), samples=SAMPLES)
    expected = oracle(trace).text
    for name in ["alone", "one", "two"]:
        run("objcopy", "--decompress-debug-sections", trace.program, tmp_path / name)
    run("dwz", "alone", cwd=tmp_path)
    assert_same_text(generate(tmp_path / "alone", trace.data), expected)
    run("dwz", *options, "-m", "common", "one", "two", cwd=tmp_path)
    assert_same_text(generate(tmp_path / "one", trace.data), expected)

    (tmp_path / "elsewhere").mkdir()
    shutil.move(tmp_path / "common", tmp_path / "elsewhere")
    refusal = profmill("generate", "--binary=one", "-o", "out", trace.data, cwd=tmp_path, status=1)
    assert "common, which is missing" in refusal.stderr
    moved = generate(tmp_path / "one", trace.data, "--debug-dir", tmp_path / "elsewhere")
    assert_same_text(moved, expected)


def test_old_compressed_sections(tmp_path):
    trace = record(build("calls.c", *LINES))
    run("objcopy", "--compress-debug-sections=zlib-gnu", trace.program, tmp_path / "program")
    assert b".zdebug_info" in (tmp_path / "program").read_bytes()
    assert_same_text(generate(tmp_path / "program", trace.data), oracle(trace).text)


def program_with_shards(method):
    """Its own names stand on both sides of 3 MB of others, which lld compresses in shards."""
    names = '.section .debug_str, "MS", @progbits, 1\n'
    names += "".join(f'.asciz "{number:0>100}"\n' for number in range(30_000))
    return build(["calls.c", source_file("names.s", names)], *LINES, f"-gz={method}")


@pytest.mark.parametrize("method, boundary", [("zlib", "0000ffff"), ("zstd", "28b52ffd")])
def test_sections_compressed_in_shards(method, boundary, tmp_path):
    program = program_with_shards(method)
    assert program.read_bytes().count(bytes.fromhex(boundary)) >= 2
    assert_equals_the_oracle(record(program, samples=SAMPLES), tmp_path)


def test_units_of_mixed_versions(tmp_path):
    sources = thin_lto_sources()
    kinds = [("-gdwarf-5",), ("-gdwarf-2",), ("-gdwarf-4", "-gsplit-dwarf"), ("-gdwarf64",)]
    objects = [build(source, *LINES, *flags, "-c", name="part.o")
               for source, flags in zip(sources, kinds, strict=True)]
    assert_equals_the_oracle(record(build(objects, "-Wl,--wrap=main"), samples=SAMPLES), tmp_path)


def test_authenticated_returns_end_ranges():
    """llvm-profgen cannot decode `retaa`, and loses the ranges that end in it."""
    program = build("calls.c", *LINES, *BRANCH_PROTECTION, "-march=armv8.3-a", "-no-pie")
    assert "retaa" in run("llvm-objdump-22", "-d", program).stdout
    trace = record(program, samples=SAMPLES)
    text = generate(program, trace.data)
    assert total_samples(text) > total_samples(oracle(trace).text)

    # With a plain `ret` in its place, the oracle reads the same code.
    def with_plain_returns(folder):
        retaa, ret = bytes.fromhex("ff0b5fd6"), bytes.fromhex("c0035fd6")
        (folder / "program").write_bytes(program.read_bytes().replace(retaa, ret))

    plain = cached("plain", [program], with_plain_returns) / "program"
    assert_same_text(text, oracle(trace, binary=plain).text)
