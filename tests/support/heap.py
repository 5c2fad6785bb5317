"""MemProf heap profiles: a model, its YAML, and raw dumps of a real run.

A model maps a GUID to (allocations, calls): {stack: {field: value}} and {stack: callees}. A stack
is a tuple of (GUID, line offset, column, is inline), from the leaf.
"""
import re
import struct

from .cache import cached
from .commands import run
from .llvm import profdata
from .programs import build

DEFAULT_FIELDS = ["AllocCount", "TotalSize", "TotalLifetime", "TotalLifetimeAccessDensity"]
ALL_FIELDS = """AllocCount TotalAccessCount MinAccessCount MaxAccessCount TotalSize MinSize MaxSize
    AllocTimestamp DeallocTimestamp TotalLifetime MinLifetime MaxLifetime AllocCpuId DeallocCpuId
    NumMigratedCpu NumLifetimeOverlaps NumSameAllocCpu NumSameDeallocCpu DataTypeId
    TotalAccessDensity MinAccessDensity MaxAccessDensity TotalLifetimeAccessDensity
    MinLifetimeAccessDensity MaxLifetimeAccessDensity AccessHistogramSize AccessHistogram""".split()
FRAME = re.compile(r"Function: (\w+), LineOffset: (\d+), Column: (\d+),\s+IsInlineFrame: (\w+)")
PROFILING = ("-fno-optimize-sibling-calls", "-fdebug-info-for-profiling")
BLOCK_SIZE, HISTOGRAM_SIZE_OFFSET = 144, 132


def random_model(generator, functions, fields=DEFAULT_FIELDS, callees=False, guids=None):
    """Stacks share frames and outer parts. Models with the same `guids` share sites."""
    guids = guids or [generator.getrandbits(64) for _ in range(functions)]

    def stack():
        return tuple((generator.choice(guids[:3]), generator.choice([1, 2**32 - 1]), 700,
                      generator.random() < 0.2) for _ in range(generator.choice([1, 1, 2, 9])))

    def block():
        return {field: generator.choice([1, 3, 250_000, 10**7]) for field in fields}

    return {guid: ({stack(): block() for _ in range(generator.randrange(1, 4))},
                   {stack(): generator.sample(guids, generator.randrange(min(9, len(guids))))
                    if callees else [] for _ in range(generator.randrange(3))})
            for guid in generator.sample(guids, functions)}


def to_yaml(model):
    def frames(stack):
        return "".join(f"          - {{ Function: {guid:#x}, LineOffset: {line}, Column: {column}, "
                       f"IsInlineFrame: {str(is_inline).lower()} }}\n"
                       for guid, line, column, is_inline in stack)

    lines = ["---\nHeapProfileRecords:\n"]
    for guid, (allocations, calls) in model.items():
        lines.append(f"  - GUID: {guid:#x}\n    AllocSites:\n")
        for stack, block in allocations.items():
            lines.append(f"      - Callstack:\n{frames(stack)}        MemInfoBlock:\n")
            lines += [f"          {field}: {value}\n" for field, value in block.items()]
        lines.append("    CallSites:\n" * bool(calls))
        for stack, callees in calls.items():
            lines.append(f"      - Frames:\n{frames(stack)}")
            lines.append(f"        CalleeGuids: [{', '.join(map(hex, callees))}]\n" * bool(callees))
    return "".join(lines) + "...\n"


def parse_model(printed):
    """Of the text that `show` prints, in which no site may repeat."""
    model = {}
    for record in printed.split("\nDataAccessProfiles:")[0].split("\n  - GUID:")[1:]:
        head, *sites = record.split("\n      - ")
        guid = int(head.split()[0], 16)
        assert guid not in model
        allocations, calls = model[guid] = {}, {}
        for site in sites:
            stack = tuple((int(function, 16), int(line), int(column), is_inline == "true")
                          for function, line, column, is_inline in FRAME.findall(site))
            if site.startswith("Callstack"):
                assert stack not in allocations
                fields = re.findall(r"^ +(\w+): +(\d+)$", site, re.MULTILINE)
                allocations[stack] = {field: int(value) for field, value in fields}
            else:
                assert stack not in calls
                callees = re.findall(r"0x\w+", site.partition("CalleeGuids")[2])
                calls[stack] = [int(callee, 16) for callee in callees]
    return model


def llvm_show(path):
    return profdata("show", "--memory", path).stdout


def profiled_program(*flags):
    return build("allocations.cpp", "-fmemory-profile", *PROFILING, *flags)


def dump_of(program, *arguments):
    def make(folder):
        run(program, *arguments, env={"MEMPROF_OPTIONS": f"log_path={folder}/dump"})
        next(folder.glob("dump.*")).rename(folder / "dump")

    return cached("heap-dump", [program, *arguments], make) / "dump"


def with_histograms(dump, version, cells):
    """The bytes of a dump in that version, with that many cells behind each block."""
    magic, _, _, segments, blocks, stacks = struct.unpack_from("<6Q", dump)
    count, = struct.unpack_from("<Q", dump, blocks)
    part = bytearray(dump[blocks:blocks + 8])
    for start in range(blocks + 8, blocks + 8 + count * (8 + BLOCK_SIZE), 8 + BLOCK_SIZE):
        entry = bytearray(dump[start:start + 8 + BLOCK_SIZE])
        struct.pack_into("<I", entry, 8 + HISTOGRAM_SIZE_OFFSET, cells)
        part += entry + b"\x07" * cells * (8 if version == 4 else 2)
    body = dump[48:blocks] + part + bytes(-len(part) % 8)
    return struct.pack("<6Q", magic, version, 48 + len(body) + len(dump) - stacks, segments, blocks,
                       48 + len(body)) + body + dump[stacks:]
