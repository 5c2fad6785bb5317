"""Raw dumps of a program that is built with -fmemory-profile, and Clang's use of their profile."""
import random
import re
import struct

import pytest
from support import PROGRAMS, build, profdata, profmill, run, source_file
from support.heap import (BLOCK_SIZE, PROFILING, dump_of, llvm_show, parse_model, profiled_program,
                          random_model, to_yaml, with_histograms)

MILLISECONDS_OF_LIFE = "1100"
PATHS = """#include <stdlib.h>
void walk(int path) {
    if (!path) { void *volatile block = malloc(8); free(block); }
    else if (path % 3 == 0) walk(path / 3);
    else if (path % 3 == 1) walk(path / 3);
    else walk(path / 3);
}
int main(void) { for (int path = 0; path < 1500; path++) walk(path); }
"""


def converted(program, *arguments, **options):
    return profmill("merge", "--text", f"--profiled-binary={program}", *arguments, **options)


def with_stack(dump, depth):
    """The bytes of a dump whose only stack has that depth."""
    start, = struct.unpack_from("<Q", dump, 40)
    body = dump[24:start] + struct.pack("<3Q", 1, 1, depth) + bytes(8 * depth)
    return dump[:16] + struct.pack("<Q", 24 + len(body)) + body


@pytest.mark.parametrize("flags", [(), ("-O0",), ("-no-pie", "-fno-pic"), ("-gsplit-dwarf",)],
                         ids=" ".join)
def test_a_dump_gives_llvms_profile(tmp_path, flags):
    program = profiled_program(*flags)
    arguments = [dump_of(program), "--profiled-binary", program]
    for schema in [], ["--memprof-full-schema"]:
        profdata("merge", *arguments, *schema, "-o", tmp_path / "theirs")
        profmill("merge", *arguments, *schema, "-o", tmp_path / "ours")
        expected = parse_model(llvm_show(tmp_path / "theirs"))
        assert sum(len(allocations) for allocations, _ in expected.values()) >= 4
        assert parse_model(llvm_show(tmp_path / "ours")) == expected
        assert parse_model(profmill("show", "--memory", *arguments, *schema).stdout) == expected


@pytest.mark.parametrize("version, cells", [(4, 0), (4, 3), (5, 3)])
def test_versions_and_histograms(tmp_path, version, cells):
    program = profiled_program()
    (tmp_path / "dump").write_bytes(with_histograms(dump_of(program).read_bytes(), version, cells))
    profdata("merge", tmp_path / "dump", "--profiled-binary", program, "-o", tmp_path / "theirs")
    expected = parse_model(converted(program, dump_of(program)).stdout)
    assert parse_model(llvm_show(tmp_path / "theirs")) == expected
    assert parse_model(converted(program, tmp_path / "dump").stdout) == expected


def test_blocks_find_their_stacks_in_any_order(tmp_path):
    program = profiled_program()
    dump = bytearray(dump_of(program).read_bytes())
    first = struct.unpack_from("<Q", dump, 32)[0] + 8
    second, third = first + 8 + BLOCK_SIZE, first + 2 * (8 + BLOCK_SIZE)
    dump[first:third] = dump[second:third] + dump[first:second]
    (tmp_path / "dump").write_bytes(dump)
    assert parse_model(converted(program, tmp_path / "dump").stdout) == parse_model(
        converted(program, dump_of(program)).stdout)


def test_thousands_of_stacks_give_llvms_profile_on_any_threads(tmp_path):
    program = build(source_file("paths.c", PATHS), "-fmemory-profile", "-O0")
    arguments = [dump_of(program), "--profiled-binary", program]
    profdata("merge", *arguments, "-o", tmp_path / "theirs")
    text, = {profmill("show", *arguments, f"--threads={threads}").stdout for threads in (1, 3)}
    assert "Total contexts: 1500\n" in text
    assert parse_model(text) == parse_model(llvm_show(tmp_path / "theirs"))


def test_runs_add_up_in_any_form(tmp_path):
    program = profiled_program()
    short, long = dump_of(program, "3"), dump_of(program, "20")
    full = "--memprof-full-schema"
    expected = parse_model(converted(program, short, long, full).stdout)
    blocks = [block for allocations, _ in expected.values() for block in allocations.values()]
    sizes = [*range(8, 11), *range(8, 28)]
    assert (len(sizes), sum(sizes), 8, 27) in [
        (block["AllocCount"], block["TotalSize"], block["MinSize"], block["MaxSize"])
        for block in blocks]

    joined, indexed, text = tmp_path / "joined", tmp_path / "indexed", tmp_path / "text"
    joined.write_bytes(short.read_bytes() + long.read_bytes())
    profmill("merge", short, "--profiled-binary", program, full, "-o", indexed)
    text.write_text(converted(program, long, full).stdout)
    for inputs in [joined], [indexed, long], [short, text], [text, indexed]:
        assert parse_model(converted(program, *inputs, full).stdout) == expected


def test_bad_dumps_and_binaries_are_named(tmp_path):
    program = profiled_program()
    dump, bad = dump_of(program), tmp_path / "bad"
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    message = profmill("show", dump, status=1).stderr
    assert "needs --profiled-binary" in message and build_id in message
    assert f"build id {build_id}, but" in converted(build("calls.c"), dump, status=1).stderr
    whole = dump.read_bytes()
    for contents, cause in [(whole[:-8], "the raw dump is cut short"),
                            (whole + b"text", "4 bytes that are no raw dump"),
                            (with_histograms(whole, 6, 0), "version 6 of raw dumps"),
                            (with_stack(whole, 1025), "a call stack has 1025 addresses, more than"),
                            (b"", "the profile is empty")]:
        bad.write_bytes(contents)
        assert f"{bad}: {cause}" in converted(program, bad, dump, status=1).stderr
        assert converted(program, bad, dump, "--failure-mode=all").stdout == converted(
            program, dump).stdout


def test_debug_info_may_stand_apart(tmp_path):
    program = profiled_program()
    run("strip", program, "-o", tmp_path / "stripped")
    assert "debug info" in converted(tmp_path / "stripped", dump_of(program), status=1).stderr
    assert converted(tmp_path / "stripped", dump_of(program), "--debug-binary",
                     program).stdout == converted(program, dump_of(program)).stdout


def test_stacks_without_a_frame_in_the_program_are_told_of(tmp_path):
    program = build(source_file("paths.c", PATHS), "-fmemory-profile", "-O0")
    dump = bytearray(dump_of(program).read_bytes())
    assert "left out" not in converted(program, dump_of(program)).stderr
    first_stack = struct.unpack_from("<Q", dump, 40)[0] + 16
    depth, = struct.unpack_from("<Q", dump, first_stack)
    struct.pack_into(f"<{depth}Q", dump, first_stack + 8, *[1] * depth)
    (tmp_path / "dump").write_bytes(dump)
    result = converted(program, tmp_path / "dump", dump_of(program), tmp_path / "dump")
    assert f"left out 2 of the 4500 call stacks that allocated: no frame is in {program}" in (
        result.stderr)


# With many other functions, the compiler must find its records through the table's buckets. Each of
# the program's shares its bucket. By way of a printed text, the file also keeps their order.
@pytest.mark.parametrize("version, other_functions, by_text", [
    (2, 0, False), (3, 1500, False), (3, 1500, True), (4, 0, False)])
def test_clang_marks_the_cold_allocation(tmp_path, version, other_functions, by_text):
    program = profiled_program()
    inputs = [dump_of(program, "10", MILLISECONDS_OF_LIFE)]
    if other_functions:
        guids = list(range(1, other_functions))
        guids += [guid ^ 1 << 40 for guid in parse_model(converted(program, *inputs).stdout)]
        inputs.append(tmp_path / "others")
        inputs[-1].write_text(to_yaml(random_model(random.Random(1), len(guids), guids=guids)))
    if by_text:
        converted(program, *inputs, "-o", tmp_path / "text")
        inputs = [tmp_path / "text"]
    profmill("merge", *inputs, "--profiled-binary", program, f"--memprof-version={version}",
             "-o", tmp_path / "profile")
    code = run("clang++-22", "-O2", "-g", *PROFILING, f"-fmemory-profile-use={tmp_path}/profile",
               "-mllvm", "-memprof-ave-lifetime-cold-threshold=1", "-S", "-emit-llvm", "-o", "-",
               PROGRAMS / "allocations.cpp").stdout
    marks = dict(re.findall(r'attributes #(\d+) = .*"memprof"="(\w+)"', code))
    calls = re.findall(r"call .*@_Znam\(i64 noundef (\S+)\) #(\d+)", code)
    assert {size == "100000": marks[attributes] for size, attributes in calls} == {
        True: "cold", False: "notcold"}
