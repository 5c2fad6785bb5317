"""Counts files, read as docs/formats.md describes them, and the program that tests count."""
import io
from collections import Counter
from dataclasses import dataclass, field

from .commands import packed, profmill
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
    return packed("lz4", data, *options)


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
