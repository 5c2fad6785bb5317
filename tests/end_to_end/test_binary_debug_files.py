"""Finding a binary's debug info, and refusing a binary that can give no right profile."""
import gzip
import lzma
import re
import shutil

import pytest

from support import (AARCH64, LINES, PROBES, assert_same_text, build, generate, oracle, profmill,
                     record, refusal, run, source_file, total_samples)
from support.binaries import build_id


@pytest.fixture
def trace():
    return record(build("calls.c", *LINES))


def separate(program, folder, strip="--strip-all", link=False):
    """Leaves `program` and `program.debug` in the folder."""
    run("objcopy", "--only-keep-debug", program, folder / "program.debug")
    linking = ["--add-gnu-debuglink=program.debug"] if link else []
    run("objcopy", strip, *linking, program, "program", cwd=folder)
    return folder / "program", folder / "program.debug"


def move(path, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return shutil.move(path, target)


def other_build(*flags):
    return build("calls.c", *LINES, "-O1", *flags)


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-debug"])
@pytest.mark.parametrize("flags, stacks", [(LINES, False), (LINES, True), (PROBES, True)])
def test_debug_binary(strip, flags, stacks, tmp_path):
    trace = record(build("calls.c", *flags), stacks=stacks)
    program, debug = separate(trace.program, tmp_path, strip)
    assert_same_text(generate(program, trace.data, "--debug-binary", debug), oracle(trace).text)


def test_the_whole_program_as_debug_binary(trace, tmp_path):
    program, _ = separate(trace.program, tmp_path)
    text = generate(program, trace.script, "--debug-binary", trace.program)
    assert_same_text(text, oracle(trace).text)


def test_merged_again_by_eu_unstrip(trace, tmp_path):
    run("eu-unstrip", *separate(trace.program, tmp_path), "-o", tmp_path / "merged")
    assert_same_text(generate(tmp_path / "merged", trace.data), oracle(trace).text)


@pytest.mark.parametrize("place", ["", ".debug", "tree/{folder}", "tree"])
def test_debug_link(place, trace, tmp_path):
    program, debug = separate(trace.program, tmp_path, link=True)
    move(debug, tmp_path / place.format(folder=tmp_path.resolve()) / debug.name)
    text = generate(program, trace.data, "--debug-dir", tmp_path / "tree")
    assert_same_text(text, oracle(trace).text)


def test_debug_link_of_a_binary_named_through_a_symbolic_link(trace, tmp_path):
    program, _ = separate(trace.program, tmp_path, "--strip-debug", link=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/server").symlink_to(program)
    assert_same_text(generate(tmp_path / "bin/server", trace.data), oracle(trace).text)


@pytest.mark.parametrize("style", ["fast", "sha1"])  # 8 and 20 bytes.
def test_build_id_tree(style, tmp_path):
    trace = record(build("calls.c", *LINES, f"-Wl,--build-id={style}"), samples=500)
    program, debug = separate(trace.program, tmp_path)
    assert "is stripped and has no debug info" in refusal(program, trace.data)
    name = build_id(program)
    move(debug, tmp_path / f"tree/.build-id/{name[:2]}/{name[2:]}.debug")
    text = generate(program, trace.data, "--debug-dir=/nowhere", "--debug-dir", tmp_path / "tree")
    assert_same_text(text, oracle(trace).text)


@pytest.mark.release_only
def test_the_systems_build_id_tree(trace):
    text = generate("/lib/x86_64-linux-gnu/libc.so.6", trace.data)
    assert re.search(r"^(__GI_)?_*qsort_r:[1-9]\d*:[1-9]", text, re.M)


def test_debug_binary_of_another_build(trace, tmp_path):
    program, _ = separate(trace.program, tmp_path)
    message = refusal(program, trace.data, "--debug-binary", other_build())
    assert "another build" in message
    assert build_id(program) in message and build_id(other_build()) in message


def test_debug_link_to_another_build(trace, tmp_path):
    program, debug = separate(trace.program, tmp_path, link=True)
    run("objcopy", "--only-keep-debug", other_build(), debug)
    assert f"{debug}: is from another build" in refusal(program, trace.data)


def test_without_build_ids_the_code_and_the_checksum_tell(tmp_path):
    no_id = ("-static-pie", "-fuse-ld=bfd", "-Wl,--build-id=none")
    trace = record(build("calls.c", *LINES, *no_id), samples=500)
    program, debug = separate(trace.program, tmp_path, link=True)
    assert_same_text(generate(program, trace.script), oracle(trace).text)
    other = other_build("-Wl,--build-id=none")
    assert "its code sections differ" in refusal(program, trace.script, "--debug-binary", other)
    debug.write_bytes(debug.read_bytes() + b"\0")
    assert "its checksum" in refusal(program, trace.script)


@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf(version, tmp_path):
    flags = (*LINES, "-gsplit-dwarf", f"-gdwarf-{version}", "-fdebug-compilation-dir=/nowhere")
    trace = record(build("calls.c", *flags), samples=500)
    expected = oracle(record(build("calls.c", *LINES, f"-gdwarf-{version}"), samples=500)).text
    program = shutil.copy(trace.program, tmp_path)
    (split_file,) = trace.program.parent.glob("*.dwo")
    message = refusal(program, trace.data)
    assert f"{split_file.name} is missing" in message and "--dwp" in message

    (other,) = other_build("-gsplit-dwarf", f"-gdwarf-{version}").parent.glob("*.dwo")
    shutil.copy(other, tmp_path)
    assert f"{split_file.name} is from another build" in refusal(program, trace.data)

    run("llvm-dwp-22", split_file, "-o", tmp_path / "package")
    assert_same_text(generate(program, trace.data, "--dwp", tmp_path / "package"), expected)
    move(tmp_path / "package", tmp_path / "program.dwp")
    assert_same_text(generate(program, trace.data), expected)
    assert "not a DWARF package" in refusal(program, trace.data, "--dwp", trace.program)


@pytest.mark.parametrize("flags, advice", [
    (("-gline-tables-only",), "add -fdebug-info-for-profiling"),
    (("-g0",), "compile with -g"),
])
def test_a_missing_flag_is_named(flags, advice):
    trace = record(build("calls.c", *flags), samples=500)
    assert advice in refusal(trace.program, trace.data)


LIGHT_WORK = "unsigned long light(unsigned long value) { return value * 3; }"
HEAVY_WORK = """
    unsigned long light(unsigned long);
    int main(void) {
        for (volatile unsigned long sum = 0;; sum = light(sum))
            for (volatile int i = 0; i < 5; i++)
                sum += i;
    }
"""


@pytest.mark.parametrize("flag, advice", [
    ("-gline-tables-only", "add -fdebug-info-for-profiling"),
    ("-g0", "have no debug info; compile with -g"),
])
def test_a_missing_flag_is_named_though_other_units_have_it(flag, advice):
    described = build(source_file("light.c", LIGHT_WORK), *LINES, "-c", name="light.o")
    trace = record(build([source_file("main.c", HEAVY_WORK), described], flag), samples=200)
    assert advice in refusal(trace.program, trace.data)


@pytest.mark.parametrize("flags", [LINES, (*PROBES, "-g0")], ids=["lines", "probes"])
def test_a_library_without_debug_info_may_be_the_hottest_code(flags):
    heavy = build(source_file("heavy.c", HEAVY_WORK), "-g0", "-Dmain=work", "-c", name="heavy.o")
    main = source_file("main.c", f"{LIGHT_WORK} int work(void); int main() {{ return work(); }}")
    trace = record(build([main, heavy], *flags), samples=200)
    result = profmill("generate", "--binary", trace.program, "--format=text", "-o", "-", trace.data)
    assert_same_text(result.stdout, oracle(trace).text)
    assert re.search(r"\n9\d\.\d% of the sampled code has no (debug info|probes)", result.stderr)


@pytest.mark.parametrize("source, flags", [
    ("unsigned long outside(unsigned long value) { return value * 3 + 1; }", ("-g0",)),
    ('__asm__(".globl outside\\noutside: lea 1(%rdi,%rdi,2), %rax\\nret");', ()),
], ids=["library", "assembly"])
def test_some_code_without_debug_info_is_normal(source, flags):
    main = """
        unsigned long outside(unsigned long);
        int main(void) {
            for (volatile unsigned long sum = 0;;)
                sum = outside(sum);
        }
    """
    outside = build(source_file("outside.c", source), *flags, "-c", name="outside.o")
    trace = record(build([source_file("main.c", main), outside], *LINES), samples=200)
    text = generate(trace.program, trace.data)
    assert total_samples(text) > 0
    assert_same_text(text, oracle(trace).text)


def test_a_debug_file_as_the_binary(trace, tmp_path):
    _, debug = separate(trace.program, tmp_path)
    assert "holds only debug info and no code" in refusal(debug, trace.data)


def test_a_binary_of_the_other_architecture(trace):
    other = build("calls.c", *LINES, *AARCH64)
    for options in [], ["--ignore-build-id"]:
        message = refusal(other, trace.data, *options)
        assert f"recorded on x86_64, but {other} is built for aarch64" in message
    assert "another build" in refusal(other, trace.script)


def test_an_object_file_as_the_binary(trace):
    assert "an object file" in refusal(build("calls.c", "-c", name="calls.o"), trace.data)


@pytest.mark.parametrize("change, cause", [
    (lambda image: b"", "the file is empty"),
    (lambda image: b"#!/bin/sh\n", "not an ELF file"),
    (lambda image: b"MZ" + image[2:], "COFF and PE binaries are not supported"),
    (lzma.compress, "compressed with xz"),
    (gzip.compress, "compressed with gzip"),
    (lambda image: image[:40], "truncated"),
    (lambda image: image[:len(image) // 2], "truncated"),
    (lambda image: image[:4] + b"\1" + image[5:], "a 32-bit ELF file"),
    (lambda image: image[:5] + b"\2" + image[6:], "a big-endian ELF file"),
    (lambda image: image[:18] + b"\xf3" + image[19:], "built for ELF machine 243"),
])
def test_a_file_that_is_no_program(change, cause, trace, tmp_path):
    (tmp_path / "program").write_bytes(change(trace.program.read_bytes()))
    message = refusal(tmp_path / "program", trace.data)
    assert f"{tmp_path}/program: " in message and cause in message
