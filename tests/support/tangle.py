"""Random C programs whose functions call, tail-call and inline each other, in cycles too."""
import random

from .programs import source_file

PRELUDE = """typedef unsigned long word;
static word state = 1;
static inline word next(void) {
  state = state * 6364136223846793005ul + 1442695040888963407ul;
  return state >> 33;
}
"""


def tangle(seed, size=24):
    """The path of a program for `build`. It runs until the recorder stops it."""
    chance = random.Random(seed)
    inlined = {index for index in range(1, size) if chance.random() < 0.3}

    def declaration(index):
        kind = "static inline" if index in inlined else "__attribute__((noinline))"
        return f"{kind} word f{index}(word x, int depth)"

    def call():
        if chance.random() < 0.15:
            return f"table[{chance.randrange(size - 2)} + next() % 2](x, depth - 1)"
        return f"f{chance.randrange(size)}(x, depth - 1)"

    def statement():
        condition = f"if (next() % 100 < {chance.choice((5, 20, 40))})\n   "
        return chance.choice((
            f"{condition} x ^= {call()} * 3;",
            f"{condition} x += {call()} * {call()};",
            f"{condition} return {call()};",
            "for (word left = next() % 9; left; left--)\n    x += x >> left;",
        ))

    lines = [PRELUDE, *(declaration(index) + ";" for index in range(size))]
    lines.append("word (*table[])(word, int) = {%s};" % ", ".join(f"f{i}" for i in range(size)))
    for index in range(size):
        body = "".join(f"  {statement()}\n" for _ in range(chance.randint(1, 4)))
        lines.append(f"{declaration(index)} {{\n  if (depth < 0)\n    return x;\n{body}"
                     "  return x + 1;\n}")
    lines.append("int main(void) {\n  for (word x = 0;; x++)\n"
                 f"    x += table[next() % {size}](x, 12);\n}}\n")
    return source_file("tangle.c", "\n".join(lines))
