"""Debug info that no compiler writes: at the limits it works, and past them it is refused."""
import os
import random
import resource
import shutil
import struct
import subprocess
import zlib

import pytest

from support import (LINES, PROBES, PROFMILL, SANITIZED, assert_same_text, build, generate, oracle,
                     parse_profile, record, refusal, run, source_file)
from support.binaries import function_symbols, section_header

MANY = 20_000
MAIN_GUID = 15822663052811949562

# A unit; a function, and an inlined call, with one range; a function with a list of ranges.
ABBREVIATIONS = """
    .byte 1, 0x11, 1, 0, 0
    .byte 2, 0x2e, 1, 0x03, 0x0e, 0x3b, 0x0b, 0x11, 0x01, 0x12, 0x0b, 0, 0
    .byte 3, 0x1d, 1, 0x03, 0x0e, 0x59, 0x0b, 0x11, 0x01, 0x12, 0x0b, 0, 0
    .byte 4, 0x2e, 0, 0x03, 0x0e, 0x3b, 0x0b, 0x55, 0x17, 0, 0
"""
FUNCTION = ".byte 2; .long name; .byte 1; .quad main; .byte 3\n"
INLINED = ".byte 3; .long name; .byte 2; .quad main; .byte 3\n"
LISTED = ".byte 4; .long name; .byte 1; .long 0\n"


def repeat(count, text):
    return f"\n.rept {count}\n{text}\n.endr\n"


def unit(entries, table="0"):
    return f".long 2f - 1f; 1: .short 4; .long {table}; .byte 8, 1\n{entries}\n2:\n"


def capped():
    """Two seconds and 300 MB. The sanitizers need more of both."""
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20) if SANITIZED else (2, 2))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))


def assembled(tmp_path, **sections):
    """The arguments that convert a trace of a loop whose binary has these sections."""
    sections = {"debug_abbrev": ABBREVIATIONS, "debug_str": 'name: .asciz "main"', **sections}
    code = ".globl main; .type main, @function; main: nop; jmp main; .size main, 3\n"
    code += "".join(f".section .{name}\n{text}\n" for name, text in sections.items())
    program = build(source_file("loop.s", code), "-g0", "-nostdlib", "-static", "-Wl,-e,main")
    start = function_symbols(program)["main"]
    branch = f" {start + 1:#x}/{start:#x}/P/-/-/0/"
    (tmp_path / "trace").write_text(f"{start:x}{branch * 3}\n")
    return program, tmp_path / "trace", "--threads=2"


def nested_probes(depth):
    frame = f".quad {MAIN_GUID}; .byte 1, CHILDREN, 1, 0x80, 0"
    return {"pseudo_probe_desc": f'.quad {MAIN_GUID}, 7; .byte 4; .ascii "main"',
            "pseudo_probe": repeat(depth, frame.replace("CHILDREN", "1") + ", 2")
            + frame.replace("CHILDREN", "0")}


def nested_calls(depth):
    return {"debug_info": unit(FUNCTION + repeat(depth, INLINED))}


@pytest.mark.parametrize("nested", [nested_calls, nested_probes])
def test_inline_depth(nested, tmp_path):
    text = generate(*assembled(tmp_path, **nested(1000)), preexec_fn=capped)
    assert max(len(line) - len(line.lstrip()) for line in text.splitlines()) == 1001
    assert parse_profile(text)["main"].total > 0
    for depth in [1001, MANY]:
        message = refusal(*assembled(tmp_path, **nested(depth)), preexec_fn=capped)
        assert "inlined more than 1000 deep" in message


@pytest.mark.parametrize("sections", [
    {"debug_info": unit(repeat(MANY, LISTED)),
     "debug_ranges": repeat(MANY, ".quad main, main + 3") + ".quad 0, 0"},
    {"debug_info": repeat(MANY, unit(LISTED)),
     "debug_ranges": repeat(MANY, ".quad 1, 2") + ".quad 0, 0"},
    {"debug_info": unit(repeat(MANY, FUNCTION + ".byte 0")),
     "debug_str": "name: .fill 500000, 1, 'a'; .byte 0"},
    {"debug_info": ".set at, 0" + repeat(MANY, unit("", "at") + ".set at, at + 5"),
     "debug_abbrev": repeat(MANY, ".byte 1, 0x11, 1, 0, 0")},
], ids=["ranges", "dead ranges", "names", "abbreviations"])
def test_data_shared_without_end(sections, tmp_path):
    message = refusal(*assembled(tmp_path, **sections), preexec_fn=capped)
    assert "more than 64 times over" in message


def test_entries_that_refer_to_each_other(tmp_path):
    table = ABBREVIATIONS + ".byte 5, 0x2e, 0, 0x31, 0x11, 0x11, 0x01, 0x12, 0x0b, 0, 0"
    own_origin = unit(".byte 5, 12; .quad main; .byte 3")
    arguments = assembled(tmp_path, debug_abbrev=table, debug_info=own_origin)
    assert "refer to each other without end" in refusal(*arguments, preexec_fn=capped)


def test_too_many_attributes(tmp_path):
    table = ".byte 1, 0x11, 0" + repeat(257, ".byte 0x3f, 0x19") + ".byte 0, 0"
    arguments = assembled(tmp_path, debug_abbrev=table, debug_info=unit(""))
    assert "more than 256 attributes" in refusal(*arguments, preexec_fn=capped)


def with_section(binary, name, contents, target, flags=0, gap=0):
    """A copy whose section has these contents, after a hole of `gap` bytes."""
    image = bytearray(binary.read_bytes())
    header = section_header(binary, name)
    struct.pack_into("<QQQQ", image, header + 8, flags, 0, len(image), gap + len(contents))
    with open(target, "wb") as file:
        file.write(image)
        file.seek(gap, os.SEEK_CUR)
        file.write(contents)
    return target


@pytest.mark.parametrize("method, size, cause", [
    (1, 1 << 40, "the limit is 1032 times its size, and 64 GiB"),
    (2, 1 << 30, "the limit is 1032 times its size, and 64 GiB"),
    (1, 99_999, "the compressed data is damaged"),
    (1, 100_001, "the compressed data is damaged"),
    (2, 100_000, "the compressed data is damaged"),
    (3, 100_000, "neither zlib nor zstd"),
])
def test_compressed_sections_that_lie(method, size, cause, tmp_path):
    trace = record(build("calls.c", *LINES))
    contents = struct.pack("<QQQ", method, size, 1) + zlib.compress(bytes(range(250)) * 400)
    program = with_section(trace.program, ".debug_info", contents, tmp_path / "program", 0x800)
    message = refusal(program, trace.data, "--threads=2", preexec_fn=capped)
    assert f"{program}: section .debug_info: " in message and cause in message


@pytest.mark.parametrize("flush", [zlib.Z_FULL_FLUSH, zlib.Z_SYNC_FLUSH])
@pytest.mark.parametrize("shard_size", [1 << 20, 900_000])
def test_streams_that_seem_to_have_shards(flush, shard_size, tmp_path):
    """They may differ in size, or refer back to each other. The checksum covers them all."""
    trace = record(build("calls.c", *LINES))
    run("objcopy", f"--dump-section=.debug_str={tmp_path}/names", trace.program, tmp_path / "copy")
    names = (tmp_path / "names").read_bytes() + b"".join(b"%09d\0" % i for i in range(250_000))
    packer = zlib.compressobj(1)
    stream = b"".join(packer.compress(names[at:at + shard_size]) + packer.flush(flush)
                      for at in range(0, len(names), shard_size)) + packer.flush()

    def arguments(stream):
        contents = struct.pack("<QQQ", 1, len(names), 1) + stream
        program = with_section(trace.program, ".debug_str", contents, tmp_path / "program", 0x800)
        return program, trace.data, "--threads=2"

    assert_same_text(generate(*arguments(stream)), oracle(trace).text)
    assert "the compressed data is damaged" in refusal(*arguments(stream[:-4] + bytes(4)))


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ()), ("gcc", ("-flto",)), ("clang-22", (*LINES, "-gsplit-dwarf")),
], ids=["plain", "later-units", "split"])
def test_units_are_read_while_a_long_stream_inflates(compiler, flags, tmp_path):
    trace = record(build("calls.c", *flags, compiler=compiler))
    run("objcopy", f"--dump-section=.debug_info={tmp_path}/units", trace.program, tmp_path / "copy")
    filler = random.Random(1).randbytes(2 << 20).hex().encode()
    type_unit = struct.pack("<IHBBI", len(filler) + 8, 5, 2, 8, 0) + filler
    units = (tmp_path / "units").read_bytes() + type_unit
    stream = zlib.compress(units, 1)

    def arguments(stream, size=len(units)):
        contents = struct.pack("<QQQ", 1, size, 1) + stream
        program = with_section(trace.program, ".debug_info", contents, tmp_path / "program", 0x800)
        return program, trace.data, "--threads=2"

    assert_same_text(generate(*arguments(stream)), generate(trace.program, trace.data))
    for damaged in [(stream[:-4] + bytes(4),), (stream[:-4],), (stream[:len(stream) // 2],),
                    (stream, len(units) - 1), (stream, len(units) + 1)]:
        assert "the compressed data is damaged" in refusal(*arguments(*damaged), preexec_fn=capped)


@pytest.mark.parametrize("flags, section", [
    (LINES, ".debug_info"), (LINES, ".debug_abbrev"), (LINES, ".debug_line"),
    (LINES, ".debug_str_offsets"), (LINES, ".debug_addr"), (LINES, ".debug_rnglists"),
    (PROBES, ".pseudo_probe"), (PROBES, ".pseudo_probe_desc"),
])
def test_a_damaged_section_is_not_passed_over(flags, section, tmp_path):
    trace = record(build("calls.c", *flags), stacks=True)
    program = with_section(trace.program, section, b"\xfe" * 21, tmp_path / "program")
    assert f"{program}: " in refusal(program, trace.data)


def test_a_package_of_more_than_4_gib(tmp_path):
    trace = record(build("calls.c", *LINES, "-gsplit-dwarf", "-gdwarf-4"), samples=500)
    package, units = tmp_path / "package", tmp_path / "units"
    run("llvm-dwp-22", "-e", trace.program, "-o", package)
    run("llvm-objcopy-22", f"--dump-section=.debug_info.dwo={units}", package)
    with_section(package, ".debug_info.dwo", units.read_bytes(), package, gap=1 << 32)
    assert_same_text(generate(trace.program, trace.data, "--dwp", package), oracle(trace).text)


def test_a_binary_that_shrinks_while_it_is_read(tmp_path):
    trace = record(build("calls.c", *LINES))
    program = shutil.copy(trace.program, tmp_path)
    os.mkfifo(tmp_path / "trace")
    (tmp_path / "out").write_text("old")
    command = [PROFMILL, "generate", "--binary", program, "--threads=1", "-o", "out", "trace"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        with open(tmp_path / "trace", "wb", buffering=0) as pipe:  # Waits for the reader.
            os.truncate(program, 0)
            pipe.write(trace.data.read_bytes()[:60_000])
        assert "shrank while it was being read" in process.stderr.read()
    assert process.returncode == 1
    assert sorted(os.listdir(tmp_path)) == ["out", "program", "trace"]
    assert (tmp_path / "out").read_text() == "old"
