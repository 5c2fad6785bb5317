"""Seeded random sample profiles, as text in no particular order."""
import random
import zlib

KINDS = ("flat", "nested", "vtables", "probes", "preinlined", "contexts", "probe-contexts")

NAMES = ("main", "f", "fo", "foo", "foo.1", "_ZN1a1bEv", "_ZL4helpv.__uniq.1234", "Zed", "é",
         "_Z" + "long" * 50, *(f"g{index}" for index in range(12)))


class Maker:
    def __init__(self, kind, seed, names):
        self.kind, self.random, self.names = kind, random.Random(f"{kind} {seed}"), names
        self.attributes = {name: self.random.choice((0, 0, 1, 2, 3)) for name in names}

    def count(self):
        """Ties, zeros, and every length of LEB128 that cannot overflow in a sum."""
        return self.random.getrandbits(self.random.choice((1, 2, 7, 8, 14, 15, 33, 44)))

    def location(self):
        line = self.random.choice((0, 1, 2, 3, 10, 127, 128, 65535))
        return f"{line}{self.random.choice(('', '', '.1', '.200', '.65535'))}"

    def named_counts(self, most):
        chosen = self.random.sample(self.names, self.random.randint(0, most))
        return "".join(f" {name}:{self.count()}" for name in chosen)

    def body(self, name, depth):
        indent = " " * depth
        parts = []
        for _ in range(self.random.randint(0, 6)):
            location = self.location()
            parts.append(f"{indent}{location}: {self.count()}{self.named_counts(3)}\n")
            if self.kind == "vtables" and (vtables := self.named_counts(2)):
                parts[-1] += f"{indent}{location}: vtables{vtables}\n"
        if self.kind != "flat" and "contexts" not in self.kind and depth < 4:
            for callee in self.random.choices(self.names, k=self.random.randint(0, 2)):
                # LLVM writes vtables twice where a line and an inlinee share a place.
                location = "4" if self.kind == "vtables" else self.location()
                parts.append(f"{indent}{location}: {callee}:{self.count()}\n"
                             + self.body(callee, depth + 1))
        self.random.shuffle(parts)
        if self.kind in ("probes", "preinlined", "probe-contexts"):
            parts.append(f"{indent}!CFGChecksum: {zlib.crc32(name.encode()) << 20}\n")
        if self.kind in ("preinlined", "probe-contexts") and self.attributes[name]:
            parts.append(f"{indent}!Attributes: {self.attributes[name]}\n")
        return "".join(parts)

    def function(self):
        name = title = self.random.choice(self.names)
        if "contexts" in self.kind:
            callers = self.random.choices(self.names[:4], k=self.random.randint(0, 4))
            frames = [f"{caller}:{self.random.choice(('1', '2.1'))}" for caller in callers]
            title = f"[{' @ '.join([*frames, name])}]"
        return f"{title}:{self.count()}:{self.count()}\n{self.body(name, 1)}"


def random_profile(kind, seed, functions=30, names=NAMES):
    """Functions, lines and inlinees may repeat, and then add up."""
    maker = Maker(kind, seed, names)
    return "".join(maker.function() for _ in range(functions))


def write_profile(folder, kind, seed=0, **options):
    path = folder / f"{kind}-{seed}.txt"
    path.write_text(random_profile(kind, seed, **options))
    return path


def write_large_profile(folder, kind, seed=0):
    """Large enough that threads share both the text and the binary records."""
    names = tuple(f"function{index}" for index in range(5000))
    return write_profile(folder, kind, seed, names=names,
                         functions=5000 if kind == "flat" or "contexts" in kind else 1200)
