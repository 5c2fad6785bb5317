"""ExtBinary files taken apart and put together by hand, and `profmill merge`."""
import itertools
import struct
import zlib
from dataclasses import dataclass

from .commands import assert_same_text, profmill
from .llvm import profdata

MAGIC = bytes.fromhex("84e4d0b1f4c994a853")
SUMMARY, NAMES, SYMBOLS, OFFSETS, METADATA, CONTEXTS, TYPED_OFFSETS = range(1, 8)
RECORDS, TYPED_RECORDS = 32, 33


@dataclass
class Section:
    type: int
    data: bytes  # Decompressed.
    flags: int = 0


def skip_uleb(data):
    return data[next(index for index, byte in enumerate(data) if byte < 0x80) + 1:]


def read_sections(file):
    """In the order of the table."""
    assert file.startswith(MAGIC)
    sections = []
    for index in range(struct.unpack_from("<Q", file, 10)[0]):
        kind, flags, offset, size = struct.unpack_from("<4Q", file, 18 + 32 * index)
        data = file[offset:offset + size]
        if flags & 1 and data:
            data = zlib.decompress(skip_uleb(skip_uleb(data)))
        sections.append(Section(kind, data, flags))
    return sections


def section_of(file, kind):
    return next(section for section in read_sections(file) if section.type == kind)


def join_sections(sections, version=103):
    header = MAGIC + bytes([version]) + struct.pack("<Q", len(sections))
    offset = len(header) + 32 * len(sections)
    for section in sections:
        header += struct.pack("<4Q", section.type, section.flags, offset, len(section.data))
        offset += len(section.data)
    return header + b"".join(section.data for section in sections)


def merged(*arguments, **options):
    """The bytes that `profmill merge` writes."""
    return profmill("merge", "-o", "-", *arguments, text=False, **options).stdout


def merged_text(*arguments, **options):
    return profmill("merge", "--text", "-o", "-", *arguments, **options).stdout


def merge_error(*arguments, status=1, **options):
    result = profmill("merge", "--text", "-o", "-", *arguments, status=status, **options)
    assert not result.stdout
    return result.stderr


def llvm_merged(folder, *arguments):
    profdata("merge", "--sample", "-o", folder / "llvm.prof", *arguments)
    return (folder / "llvm.prof").read_bytes()


def llvm_text(*arguments):
    return profdata("merge", "--sample", "--text", "-o", "-", *arguments).stdout


def assert_same_but_for_ties(ours, theirs):
    """llvm-profdata lists the rows of a table that tie in the order of a hash table."""
    def ordered(text):
        ties = itertools.groupby(text.splitlines(True), lambda line: line.split()[:1])
        return "".join(line for _, rows in ties for line in sorted(rows))

    assert_same_text(ordered(ours), ordered(theirs))
