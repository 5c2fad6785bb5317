"""Unusual binaries, and what binutils and a trace say about a binary."""
import re
from collections import Counter

from .commands import run
from .programs import PROBES, build, source_file


def split_probe_program():
    """Pseudo probes in functions whose blocks have sections of their own.

    Clang 22 fails to assemble this, as it counts each probe from the function's symbol. Earlier
    releases name the symbol of the part, and so does this.
    """
    flags = (*PROBES, "-fbasic-block-sections=all", "-S", "-Wno-unused-command-line-argument")
    lines = build("calls.c", *flags).read_text().splitlines()
    part = None
    for index, line in enumerate(lines):
        if label := re.match(r"(\w[\w.]*):", line):
            part = label[1]
        elif line.startswith("\t.pseudoprobe"):
            lines[index] = f"{line.rsplit(' ', 1)[0]} {part}"
    return build(source_file("split.s", "\n".join(lines) + "\n"))


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "--notes", binary).stdout)[1]


def function_symbols(binary):
    """Each function symbol's address."""
    symbols = re.findall(r"^(\w+) [TtWw] (\S+)", run("nm", binary).stdout, re.M)
    return {name: int(address, 16) for address, name in symbols}


def entry_counts(trace):
    """How many recorded branches go to each function symbol, of a program that is not a PIE."""
    targets = Counter(re.findall(r"0x\w+/0x(\w+)/", trace.script.read_text()))
    symbols = function_symbols(trace.program)
    return {name: targets[f"{address:x}"] for name, address in symbols.items()}


def section_header(binary, name):
    """Where in the file the section's header is."""
    text = run("readelf", "--file-header", "--sections", "--wide", binary).stdout
    first = re.search(r"Start of section headers: +(\d+)", text)[1]
    index = re.search(rf"\[ *(\d+)\] {re.escape(name)} ", text)[1]
    return int(first) + int(index) * 64
