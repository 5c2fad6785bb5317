"""Every instruction, inline stack and probe of whole binaries, against LLVM's tools."""
import re
from pathlib import Path

import pytest

from support import AARCH64, LINES, PROBES, assert_same_text, build, cached, profgen, run
from support.binaries import split_probe_program
from support.listings import listing, objdump_code, symbolizer_positions

LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")


def assert_same_lines(actual, expected):
    assert len(expected) > 20
    assert_same_text("\n".join(actual), "\n".join(expected))


def whole_libc():
    """Debian's libc with its debug file merged back, as LLVM's tools need it."""
    command = ["eu-unstrip", "--output=libc.so", "-e", LIBC]
    return cached("libc", command, lambda folder: run(*command, cwd=folder)) / "libc.so"


def assert_positions_equal_the_symbolizer(binary, for_llvm=None):
    positions = listing("positions", binary)
    addresses = [line.split("\t")[0] for line in positions]
    assert any(line.count("\t") > 2 for line in positions)
    assert_same_lines(positions, symbolizer_positions(for_llvm or binary, addresses))


@pytest.mark.parametrize("source, flags", [
    ("shapes.cpp", LINES),
    ("shapes.cpp", (*LINES, *AARCH64)),
    ("rare_x86.s", ()),
    ("rare_aarch64.s", AARCH64),
])
def test_instructions_equal_objdump(source, flags):
    binary = build(source, *flags)
    assert_same_lines(listing("code", binary), objdump_code(binary))


@pytest.mark.release_only
def test_instructions_of_libc_equal_objdump():
    assert_same_lines(listing("code", LIBC), objdump_code(whole_libc()))


@pytest.mark.release_only
def test_inline_stacks_of_libc_equal_the_symbolizer():
    assert_positions_equal_the_symbolizer(LIBC, whole_libc())


@pytest.mark.parametrize("flags", [
    (),
    AARCH64,
    ("-gdwarf-4", "-fdebug-types-section", "-ffunction-sections", "-Wl,--gc-sections"),
    ("-gsplit-dwarf", "-fbasic-block-sections=all", "-mllvm", "-minimize-addr-in-v5=Form"),
], ids=" ".join)
def test_inline_stacks_of_cpp_equal_the_symbolizer(flags):
    assert_positions_equal_the_symbolizer(build("shapes.cpp", *LINES, *flags))


@pytest.mark.parametrize("flags", [
    ("-gdwarf-2",), ("-gdwarf-3",), ("-gdwarf-4",), ("-gdwarf-5",), ("-gdwarf64",), ("-g1",),
    ("-gsplit-dwarf",), ("-gsplit-dwarf", "-gdwarf-4"), ("-flto",),
], ids=" ".join)
def test_inline_stacks_from_gcc_equal_the_symbolizer(flags):
    assert_positions_equal_the_symbolizer(build("calls.c", *flags, compiler="gcc"))


def profgen_probes(binary):
    """Like listing("probes")."""
    text = profgen(binary, "--show-disassembly-only", "--show-pseudo-probe",
                   "--perfscript=/dev/null").stdout
    probe = re.compile(r"FUNC: (\S+) Index: (\d+) +(?:Discriminator: (\d+) +)?Type: (\w+)(.*)")
    lines = []
    for probes, address in re.findall(r"((?: \[Probe\].*\n)+) *(\w+):", text):
        for name, index, discriminator, kind, callers in probe.findall(probes):
            frames = [f"{name}:{index}", *reversed(re.findall(r"@ (\S+)", callers))]
            lines.append(" ".join([address, kind, discriminator or "0", *frames]))
    return lines


@pytest.mark.parametrize("source, flags", [
    ("shapes.cpp", ()),
    ("calls.c", AARCH64),
    ("calls.c", ("-mllvm", "-enable-fs-discriminator")),
])
def test_probes_equal_the_oracle(source, flags):
    assert_probes_equal_the_oracle(build(source, *PROBES, *flags))


def test_probes_of_split_functions_equal_the_oracle():
    assert_probes_equal_the_oracle(split_probe_program())


def assert_probes_equal_the_oracle(binary):
    # The oracle lists only the probes that stand at an instruction.
    code = {line.split()[0] for line in listing("code", binary)}
    probes = [line for line in listing("probes", binary) if line.split()[0] in code]
    # It also lists those that lost their caller, which no profile uses.
    names = {line.split()[-1] for line in listing("functions", binary)}
    expected = [line for line in profgen_probes(binary) if line.split()[-1].split(":")[0] in names]
    assert_same_lines(probes, expected)
