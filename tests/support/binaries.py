"""Binaries that take more than one compiler command to make."""
import re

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
