"""Counts files, read as docs/formats.md describes them, and the pieces of traces that make them."""
import io
import json
import re
from collections import Counter
from dataclasses import dataclass, field

from .commands import profmill, run
from .programs import build

ROOTS = ("chain", "bare prologue", "unreliable chain", "no chain")
OUTSIDE = 1


@dataclass
class Counts:
    """A stack is a tuple: the name of its root, then call addresses, outermost first."""

    identity: bytes = b""
    figures: list = field(default_factory=list)
    ranges: Counter = field(default_factory=Counter)  # (stack, first, last) -> count
    branches: Counter = field(default_factory=Counter)  # (stack, source, target) -> count
    addresses: Counter = field(default_factory=Counter)


def lz4(data, *options):
    return run("lz4", "-c", *options, input=data, text=False).stdout


def read_counts(frame):
    file = io.BytesIO(lz4(frame, "-d"))

    def number():
        byte = file.read(1)[0]
        return byte if byte < 128 else byte - 128 + (number() << 7)

    assert file.read(12) == b"PMCOUNTS\1\0\0\0"
    counts = Counts(file.read(number()), [number() for _ in range(number())])
    stacks = [(root,) for root in ROOTS]
    for _ in range(number()):
        stacks.append(stacks[-number()] + (number(),))
    for table in counts.ranges, counts.branches:
        pairs, start = [], 0
        for _ in range(number()):
            start += number()
            distance = number()
            pairs.append((start, (start + (distance >> 1 ^ -(distance & 1))) % 2**64))
        for stack in stacks:
            index = -1
            for _ in range(number()):
                index += 1 + number()
                table[(stack, *pairs[index])] = number()
    address = 0
    for _ in range(number()):
        address += number()
        counts.addresses[address] = number()
    assert not file.read()
    return counts


def fixed_program(build_id="c0ffee00c0ffee01"):
    return build("fixed_addresses.c", "-nostdlib", "-static", f"-Wl,--build-id=0x{build_id}",
                 "-Wl,-e,start,--image-base=0x8000,-Ttext=0x10000")


def count(binary, *arguments, **options):
    """The bytes of the counts file that `profmill count` makes."""
    command = ["count", "--binary", binary, "-o", "-", *arguments]
    return profmill(*command, text=False, **options).stdout


def account(command, binary, *arguments, **options):
    """The `samples` of a command's report, which must add up."""
    result = profmill(command, "--binary", binary, "-o", "/dev/null", "--report=-", *arguments,
                      **options)
    samples = json.loads(result.stdout)["samples"]
    assert samples["read"] == samples["used"] + sum(samples["dropped"].values())
    return samples


@dataclass
class Sample:
    chain: list  # The leaf, then return addresses.
    branches: list  # (source, target), newest first.


@dataclass
class Script:
    """perf script text, to be taken apart and changed."""

    mappings: str
    samples: list
    has_chains: bool

    @classmethod
    def of(cls, trace):
        lines = trace.script.read_text().splitlines(True)
        script = cls("", [], any(line.startswith("\t") for line in lines))
        chain = []
        for line in lines:
            if line.startswith("PERF_RECORD"):
                script.mappings += line
                continue
            chain += [int(word, 16) for word in line.split()[:1] if "/" not in word]
            if pairs := re.findall(r"0x(\w+)/0x(\w+)/", line):
                script.samples.append(Sample(chain, [(int(a, 16), int(b, 16)) for a, b in pairs]))
                chain = []
        return script

    def write(self, path, samples=None):
        text = [self.mappings]
        for sample in self.samples if samples is None else samples:
            frames = "".join(f"\t{frame:16x}\n" for frame in sample.chain)
            text.append(f"\n{frames}" if self.has_chains else f" {sample.chain[0]:16x}")
            text += [f" {source:#x}/{target:#x}/P/-/-/0/ " for source, target in sample.branches]
            text.append("\n")
        path.write_text("".join(text))
        return path
