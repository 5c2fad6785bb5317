"""A whole binary as profmill reads it, and as LLVM's tools do, in one form."""
import json
import re
from pathlib import Path

from .cache import cached
from .commands import run
from .paths import PROFMILL

LISTER = PROFMILL.with_name("list_program")

KINDS = {
    "call": r"(notrack\s+)?l?call\w*|bl|blr\w*",
    "return": r"(repn?e?\s+)?[li]?ret\w*|eret\w*",
    "indirect": r"(notrack\s+)?l?jmp\w*\s+\*\S*|br|bra[ab]z?",
    "jump": r"jmp\w*|b",
    "conditional": r"j\w+|loop\w*|xbegin|bc?\.\w+|cbn?z|tbn?z",
}
KIND = re.compile("|".join(rf"(?P<{kind}>{pattern})(\s|$)" for kind, pattern in KINDS.items()))


def listing(what, binary, *debug_binary):
    """The lines of tests/tools/list_program.c."""
    return run(LISTER, what, binary, *debug_binary).stdout.splitlines()


def objdump_code(binary):
    """Like listing("code")."""
    lines = []
    text = run("llvm-objdump-22", "--disassemble", "--disassemble-zeroes", binary).stdout
    for section in text.split("Disassembly of section ")[1:]:
        if section.startswith(".plt") or section.startswith(".iplt"):
            continue
        for address, code, words in re.findall(r"^ *(\w+): ([0-9a-f ]+)\t(.*)", section, re.M):
            match = KIND.match(words)
            kind = next(kind for kind in KINDS if match[kind]) if match else "plain"
            target = match and re.search(r"\s0x(\w+) <", words.split(" # ")[0])
            size = len(code.replace(" ", "")) // 2
            lines.append(f"{address} {size} {kind}" + (f" {target[1]}" if target else ""))
    return lines


def symbolizer_positions(binary, addresses):
    """Like listing("positions"), from DWARF alone."""
    # The symbolizer prefers a symbol's name, and turns to the dynamic table if the other is empty.
    strip = ["llvm-objcopy-22", "-w", "--strip-symbol=*", "--add-symbol=none=0", Path(binary)]
    bare = cached("bare", strip, lambda folder: run(*strip, folder / "program")) / "program"
    command = ["llvm-symbolizer-22", "--obj", bare, "--output-style=JSON", "--no-demangle",
               "--basenames"]
    text = run(*command, input="".join(f"0x{address}\n" for address in addresses)).stdout
    lines = []
    for address, answer in zip(addresses, text.splitlines(), strict=True):
        frames = [f"{frame['FunctionName']}:{frame['Line'] - frame['StartLine']}:"
                  f"{frame['Column']}:{frame['Discriminator']}"
                  for frame in json.loads(answer)["Symbol"] if frame["FunctionName"]]
        lines.append("\t".join([address, *frames]))
    return lines
