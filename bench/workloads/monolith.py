"""Writes a C program shaped like a datacenter monolith: thousands of functions in layers, skewed
hotness, inlined helpers, indirect calls, tail calls and recursion, so that its traces hold hundreds
of thousands of calling contexts.

usage: monolith.py DIR [FUNCTIONS_PER_LAYER [SEED]]
The program's own usage: monolith REQUESTS [SEED]
"""
import random
import sys
from pathlib import Path

LAYERS, HELPERS = 16, 60

PRELUDE = """typedef unsigned long word;
extern word state;
static inline word next(void) {
  state = state * 6364136223846793005ul + 1442695040888963407ul;
  return state >> 24;
}
"""

MAIN = """#include <stdio.h>
#include <stdlib.h>
#include "monolith.h"
word state;
static word (*const entries[])(word) = {{{entries}}};
int main(int argc, char **argv) {{
  word sum = 0;
  state = argc > 2 ? atol(argv[2]) : 1;
  for (long left = argc > 1 ? atol(argv[1]) : 1000; left; left--)
    sum += entries[next() % (1 + next() % {width})](sum);
  printf("%lu\\n", sum);
}}
"""


class Generator:
    def __init__(self, width: int, seed: int) -> None:
        self.width = width
        self.random = random.Random(seed)

    def skewed(self, count: int) -> int:
        return int(count * self.random.random() ** 3)

    def callee(self, layer: int) -> str:
        return f"layer{min(layer + 1 + self.skewed(3), LAYERS - 1)}_step{self.skewed(self.width)}"

    def helper(self, index: int) -> str:
        nests = index and self.random.random() < 0.6
        inner = f"helper{self.random.randrange(index)}(x)" if nests else "x * 31"
        return (f"static inline word helper{index}(word x) {{\n"
                f"  if (x >> {self.random.randrange(40)} & 3)\n"
                f"    return x + {index};\n"
                f"  return {inner};\n}}\n")

    def statement(self, layer: int, function_name: str) -> list[str]:
        is_leaf = layer == LAYERS - 1
        kind = self.random.random()
        chance = f"next() % 100 < {self.random.choice((3, 10, 30, 50, 90))}"
        if kind < 0.3 or (is_leaf and kind < 0.8):
            return [f"  x ^= helper{self.skewed(HELPERS)}(next());"]
        if kind < 0.4 or is_leaf:
            return [f"  for (word left = next() % {self.random.randint(2, 6)}; left; left--)",
                    f"    x += helper{self.skewed(HELPERS)}(x + left);"]
        if kind < 0.9:
            return [f"  if ({chance})", f"    x += {self.callee(layer)}(x);"]
        if kind < 0.98:
            targets = ", ".join(self.callee(layer) for _ in range(4))
            return [f"  if ({chance}) {{",
                    f"    static word (*const targets[])(word) = {{{targets}}};",
                    "    x -= targets[next() % 4](x);",
                    "  }"]
        return ["  if (next() % 100 < 20)", f"    x ^= {function_name}(x + 1) * 3;"]

    def function(self, layer: int, index: int) -> str:
        name = f"layer{layer}_step{index}"
        lines = [f"word {name}(word x) {{"]
        for _ in range(self.random.randint(2, 6)):
            lines += self.statement(layer, name)
        has_tail_call = layer < LAYERS - 1 and self.random.random() < 0.15
        lines.append(f"  return {self.callee(layer)}(x);" if has_tail_call else "  return x;")
        return "\n".join(lines) + "\n}\n"

    def write(self, folder: Path) -> None:
        steps = range(self.width)
        helpers = "".join(self.helper(index) for index in range(HELPERS))
        prototypes = "".join(f"word layer{layer}_step{index}(word);\n"
                             for layer in range(LAYERS) for index in steps)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "monolith.h").write_text(PRELUDE + helpers + prototypes)
        for layer in range(LAYERS):
            functions = "".join(self.function(layer, index) for index in steps)
            (folder / f"layer{layer}.c").write_text('#include "monolith.h"\n' + functions)
        entries = ", ".join(f"layer0_step{index}" for index in steps)
        (folder / "main.c").write_text(MAIN.format(entries=entries, width=self.width))


if __name__ == "__main__":
    Generator(width=int(sys.argv[2]) if len(sys.argv) > 2 else 500,
              seed=int(sys.argv[3]) if len(sys.argv) > 3 else 1).write(Path(sys.argv[1]))
