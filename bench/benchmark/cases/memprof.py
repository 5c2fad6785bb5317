"""Converting a large heap profile, beside llvm-profdata."""
import hashlib
import os
import random
import re
from pathlib import Path

from ..measuring import run
from ..session import PROFDATA, SIDE_BY_SIDE, Session, side_by_side
from ..tables import Row, Table

SITES = 100_000
LAYERS = 12
WIDTH = 200
MERGED_DUMPS = 20
FRAME = re.compile(r"\{ Function: \w+, LineOffset: \d+, Column: \d+,\s+(IsInlineFrame: \w+) \}")


def program_text(generator: random.Random) -> str:
    """Layers of functions with four calls each, one of them inlined. A number picks the path."""
    lines = ["#include <stdlib.h>", "static volatile unsigned long sink;",
             "#define KEPT __attribute__((noinline)) void",
             "#define INLINED __attribute__((always_inline)) static void"]
    for index in range(WIDTH):
        lines.append(f"KEPT f{LAYERS}_{index}(unsigned path) {{\n"
                     f"  char *volatile block = malloc({generator.randint(8, 512)} + path);\n"
                     "  *block = 1;\n  free(block);\n}")
    for layer in reversed(range(LAYERS)):
        for index in range(WIDTH):
            callees = [f"f{layer + 1}_{callee}" for callee in generator.sample(range(WIDTH), 4)]
            helper = f"h{layer}_{index}"
            lines.append(f"INLINED {helper}(unsigned path) {{\n  {callees[0]}(path);\n}}")
            lines.append(f"KEPT f{layer}_{index}(unsigned path) {{\n  switch (path % 4) {{")
            lines += [f"  case {case}: {callee}(path / 4); sink += {case}; break;"
                      for case, callee in enumerate([helper, *callees[1:]])]
            lines.append("  }\n}")
    lines.append(f"int main(void) {{\n  for (unsigned i = 0; i < {SITES}; i++)\n"
                 f"    f0_0(i * 2654435761u % {4 ** LAYERS});\n}}")
    return "\n".join(lines) + "\n"


def make_inputs(folder: Path) -> None:
    folder.mkdir()
    source, program = folder / "program.c", folder / "program"
    source.write_text(program_text(random.Random(int(os.environ.get("SEED", "1")))))
    run(["clang-22", "-O1", "-g", "-fmemory-profile", "-fno-omit-frame-pointer",
         "-fno-optimize-sibling-calls", "-fuse-ld=lld-22", "-Wl,--build-id", source, "-o", program])
    run(["env", f"MEMPROF_OPTIONS=log_path={folder}/dump", program])
    next(folder.glob("dump.*")).rename(folder / "dump")
    indexed = folder / "indexed"
    run([PROFDATA, "merge", folder / "dump", "--profiled-binary", program, "-o", indexed])
    run([PROFDATA, "show", "--memory", indexed], folder / "yaml")


def write_varied_yaml(printed: Path, path: Path) -> None:
    """The same sites in block style, and with frames of which no two are equal."""
    generator = random.Random(int(os.environ.get("SEED", "1")))

    def varied(frame: re.Match[str]) -> str:
        return "\n            ".join([
            f"Function: {generator.getrandbits(64):#x}", f"LineOffset: {generator.randrange(300)}",
            f"Column: {generator.randrange(100)}", frame[1]])

    path.write_text(FRAME.sub(varied, printed.read_text()))


def content_digest(profile: Path) -> int:
    """Of the sites as llvm-profdata reads them, in whatever order."""
    text = run([PROFDATA, "show", "--memory", profile]).stdout.removesuffix("\n...\n")
    total = 0
    for record in text.split("\n  - GUID:")[1:]:
        guid, *sites = record.replace("\n    AllocSites:", "").replace(
            "\n    CallSites:", "").split("\n      - ")
        total += sum(int(hashlib.md5((guid + site).encode()).hexdigest(), 16) for site in sites)
    return total


def compare_merge(session: Session, *arguments: str | Path) -> Row:
    ours, theirs = session.scratch / "ours.memprof", session.scratch / "theirs.memprof"
    row = side_by_side(session.time_ours(session.command("merge", *arguments, "-o", ours)),
                       session.time_peer([PROFDATA, "merge", *arguments, "-o", theirs]))
    session.check(content_digest(ours) == content_digest(theirs) != 0,
                  f"the heap profile of {arguments[0]} differs from llvm-profdata's")
    return row


def compare_show(session: Session, profile: Path) -> Row:
    ours, theirs = session.scratch / "ours.yaml", session.scratch / "theirs.yaml"
    row = side_by_side(session.time_ours(session.command("show", "--memory", profile), ours),
                       session.time_peer([PROFDATA, "show", "--memory", profile], theirs))
    session.check(ours.read_bytes() == theirs.read_bytes(),
                  "show --memory differs from llvm-profdata's")
    return row


def convert(session: Session) -> list[Table]:
    """a heap profile of 100,000 allocation sites from YAML and from a dump, beside llvm-profdata"""
    folder = session.prepared("memprof", make_inputs)
    yaml, dump = folder / "yaml", folder / "dump"
    binary = f"--profiled-binary={folder / 'program'}"
    table = Table(f"A heap profile of {SITES:,} allocation sites", {"job": "Job", **SIDE_BY_SIDE},
                  "The peer is llvm-profdata, which loses inputs when it merges several.")
    varied = session.prepared("memprof-varied.yaml", lambda path: write_varied_yaml(yaml, path))
    jobs: list[tuple[Path, str, list[str]]] = [
        (yaml, "YAML", []), (varied, "block-style YAML, no frame twice,", []),
        (dump, "raw dump", [binary])]
    for path, name, options in jobs:
        table.rows.append({"job": f"{path.stat().st_size / 1e6:.0f} MB of {name} to indexed",
                           **compare_merge(session, path, *options)})
    table.rows.append({"job": "Indexed to YAML", **compare_show(session, folder / "indexed")})
    merge = session.command("merge", binary, *[dump] * MERGED_DUMPS, "-o", session.scratch / "sum")
    table.rows.append({"job": f"Merge {MERGED_DUMPS} raw dumps",
                       **side_by_side(session.time_ours(merge), None)})
    return [table]
