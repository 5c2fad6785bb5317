"""Writing the perf.data files and texts that fleets have, with the samples of a recorded Trace.

    run = Run.of(trace)
    path.write_bytes(perf_file([*run.mappings, *run.samples], build_ids=run.build_ids))

A record without a time gets one from its place in the list.
"""
import functools
import struct
from dataclasses import dataclass, field, replace

from .commands import packed

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGISTERS = (
    1 << bit for bit in range(13))
IDENTIFIER = 1 << 16
ANY_BRANCH, ANY_CALL, CALL_STACK, HARDWARE_INDEX = 1 << 3, 1 << 4, 1 << 11, 1 << 17
KERNEL_MODE, USER_MODE = 1, 2
IS_EXEC, HAS_BUILD_ID, HAS_BUILD_ID_SIZE = 1 << 13, 1 << 14, 1 << 15
USER_MARKER = 2**64 - 512
FEATURE_BUILD_ID, FEATURE_AUX_TRACE, FEATURE_FOLDER = 2, 18, 24
PID = 4242

# The types of record.
MMAP, LOST, COMM, EXIT, FORK, SAMPLE, MMAP2, LOST_SAMPLES = 1, 2, 3, 4, 7, 9, 10, 13
ATTRIBUTE, BUILD_ID, FINISHED_ROUND, AUX_TRACE, COMPRESSED, COMPRESSED2 = 64, 67, 68, 71, 81, 83


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def raw_record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


ROUND = raw_record(FINISHED_ROUND)


@dataclass(frozen=True)
class Event:
    fields: int = IP | TID | TIME | CALLCHAIN | PERIOD | BRANCHES
    branch_filter: int = ANY_BRANCH
    read_format: int = 0
    has_sample_ids: bool = True
    size: int = 128
    id: int = 1

    def attribute(self):
        start = struct.pack("<IIQQQQQ24xQ", 4, self.size, 0x20c4, 1009, self.fields,
                            self.read_format, self.has_sample_ids << 18, self.branch_filter)
        return start.ljust(128, b"\0").ljust(self.size, b"\xff")[:self.size]

    def pick(self, *pairs):
        return b"".join(value for bit, value in pairs if self.fields & bit)

    def sample_id(self, pid, time):
        fields = self.pick(
            (TID, struct.pack("<ii", pid, pid)), (TIME, words(time)), (ID, words(self.id)),
            (STREAM_ID, words(9)), (CPU, words(3)), (IDENTIFIER, words(self.id)))
        return fields if self.has_sample_ids else b""


@dataclass(frozen=True)
class Sample:
    address: int
    branches: tuple  # (source, target), newest first.
    chain: tuple = ()  # The address, then return addresses.
    pid: int = PID
    tid: int | None = None
    time: int | None = None
    event: int = 0

    @classmethod
    def under(cls, chain, branches):
        return cls(chain[0], branches, chain)

    def moved(self, slide, **changes):
        return replace(self, address=self.address + slide,
                       chain=tuple(frame + slide for frame in self.chain),
                       branches=tuple((a + slide, b + slide) for a, b in self.branches), **changes)

    def encode(self, event, time):
        chain = (USER_MARKER, *self.chain) if self.chain else ()
        index = [77] if event.branch_filter & HARDWARE_INDEX else []
        ends = [word for source, target in self.branches for word in (source, target, 2**64 - 1)]
        # A group of two counters with both times, ids and losses, or one bare counter.
        counters = words(2, *range(8)) if event.read_format else words(5)
        return raw_record(SAMPLE, event.pick(
            (IDENTIFIER, words(event.id)), (IP, words(self.address)),
            (TID, struct.pack("<ii", self.pid, self.tid or self.pid)), (TIME, words(time)),
            (ADDR, words(8)), (ID, words(event.id)), (STREAM_ID, words(9)), (CPU, words(3)),
            (PERIOD, words(1009)), (READ, counters),
            (CALLCHAIN, words(len(chain), *chain)), (RAW, struct.pack("<I12x", 12)),
            (BRANCHES, words(len(self.branches), *index, *ends)), (REGISTERS, words(0))), USER_MODE)

    def text(self, with_pid=False):
        start = f"{self.pid:7} " if with_pid else ""
        frames = "".join(f"\t{frame:16x}\n" for frame in self.chain)
        branches = "".join(f" {source:#x}/{target:#x}/P/-/-/1 " for source, target in self.branches)
        place = f"\n{frames}" if frames else f" {self.address:16x}"
        return f"{start}{place}{branches}\n"


@dataclass(frozen=True)
class Mapping:
    start: int
    size: int
    offset: int
    path: str
    pid: int = PID
    time: int | None = None
    protection: int = 5
    build_id: bytes = b""
    event: int = 0

    def moved(self, slide, **changes):
        return replace(self, start=self.start + slide, **changes)

    def holds(self, address):
        return 0 <= address - self.start < self.size

    def encode(self, event, time):
        place = struct.pack("<iiQQQ", self.pid, max(self.pid, 0), self.start, self.size,
                            self.offset)
        end = padded(self.path) + event.sample_id(self.pid, time)
        if self.pid == -1:
            return raw_record(MMAP, place + end, KERNEL_MODE)
        identity = struct.pack("<B3x20sII", len(self.build_id), self.build_id, self.protection, 2)
        return raw_record(MMAP2, place + identity + end,
                          USER_MODE | (HAS_BUILD_ID if self.build_id else 0))

    def text(self, with_pid=False):
        place = f"[{self.start:#x}({self.size:#x}) @ {self.offset:#x}"
        if self.pid == -1:
            return f"PERF_RECORD_MMAP -1/0: {place}]: x {self.path}\n"
        protection = "r-xp" if self.protection & 4 else "r--p"
        task = f"{self.pid}/{self.pid}"
        return f"PERF_RECORD_MMAP2 {task}: {place} 08:01 1 0]: {protection} {self.path}\n"


@dataclass(frozen=True)
class Fork:
    pid: int
    parent: int
    tid: int | None = None
    time: int | None = None
    kind: int = FORK
    event: int = 0

    def encode(self, event, time):
        tasks = struct.pack("<iiiiQ", self.pid, self.parent, self.tid or self.pid, self.parent,
                            time)
        return raw_record(self.kind, tasks + event.sample_id(self.pid, time))

    def text(self, with_pid=False):
        name = "FORK" if self.kind == FORK else "EXIT"
        child = f"{self.pid}:{self.tid or self.pid}"
        return f"PERF_RECORD_{name}({child}):({self.parent}:{self.parent})\n"


def Exit(pid):
    return Fork(pid, 1, kind=EXIT)


@dataclass(frozen=True)
class Exec:
    pid: int
    name: str = "program"
    time: int | None = None
    event: int = 0

    def encode(self, event, time):
        body = struct.pack("<ii", self.pid, self.pid) + padded(self.name)
        return raw_record(COMM, body + event.sample_id(self.pid, time), IS_EXEC)

    def text(self, with_pid=False):
        return f"PERF_RECORD_COMM exec: {self.name}:{self.pid}/{self.pid}\n"


def timed(records):
    """Gives each record the time of its place, so that the list can be put in another order."""
    return [record if isinstance(record, bytes) or record.time is not None
            else replace(record, time=10**9 + 1000 * i)
            for i, record in enumerate(records)]


def encode(records, events=(Event(),)):
    return b"".join(record if isinstance(record, bytes)
                    else record.encode(events[record.event], record.time)
                    for record in timed(records))


def build_id_record(path, build_id):
    mode = KERNEL_MODE if path.startswith("[kernel") else USER_MODE
    body = struct.pack("<i20sB3x", -1, build_id, len(build_id)) + padded(path)
    return raw_record(BUILD_ID, body, mode | HAS_BUILD_ID_SIZE)


def perf_file(records, events=(Event(),), build_ids=(), features=(), finished=True):
    """`build_ids` are pairs of a path and an id; `features` number further, empty sections."""
    ids = b"".join(words(event.id) for event in events)
    attributes = b"".join(event.attribute() + words(104 + 8 * i, 8)
                          for i, event in enumerate(events))
    data = encode(records, events)
    start = 104 + len(ids) + len(attributes)
    sections = {FEATURE_BUILD_ID: b"".join(build_id_record(*pair) for pair in build_ids),
                **{feature: words(1) for feature in features}}
    header = b"PERFILE2" + words(104, events[0].size + 16, 104 + len(ids), len(attributes), start,
                                 len(data) * finished, 0, 0,
                                 sum(1 << feature for feature in sections), 0, 0, 0)
    table, bodies = b"", b""
    for _, section in sorted(sections.items()):
        table += words(start + len(data) + 16 * len(sections) + len(bodies), len(section))
        bodies += section
    return header + ids + attributes + data + (table + bodies if finished else b"")


def perf_pipe(records, events=(Event(),)):
    attributes = [raw_record(ATTRIBUTE, event.attribute() + words(event.id)) for event in events]
    return b"PERFILE2" + words(16) + b"".join(attributes) + encode(records, events)


def compressed_records(data, kind=COMPRESSED, size=5000):
    """As `perf record -z` writes them: one zstd stream, cut anywhere within its records."""
    stream = packed("zstd", data)
    pieces = [stream[at:at + size] for at in range(0, len(stream), size)]
    if kind == COMPRESSED2:
        pieces = [words(len(piece)) + piece + bytes(-len(piece) % 8) for piece in pieces]
    return [raw_record(kind, piece) for piece in pieces]


def script_text(records, with_pid=False):
    return "".join(record.text(with_pid) for record in records if not isinstance(record, bytes))


@dataclass(frozen=True)
class Run:
    """The records of one process."""
    mappings: list = field(default_factory=list)
    samples: list = field(default_factory=list)
    build_ids: list = field(default_factory=list)

    @property
    def records(self):
        return [*self.mappings, *self.samples]

    def moved(self, slide=0, **changes):
        return Run([mapping.moved(slide, **changes) for mapping in self.mappings],
                   [sample.moved(slide, **changes) for sample in self.samples], self.build_ids)

    def renamed(self, path):
        """With another path for the program, which is the first mapping."""
        old = self.mappings[0].path
        return Run([replace(mapping, path=path) if mapping.path == old else mapping
                    for mapping in self.mappings],
                   self.samples,
                   [(path if known == old else known, id) for known, id in self.build_ids])

    @staticmethod
    @functools.cache
    def of(trace):
        content = trace.data.read_bytes()
        at, size = struct.unpack_from("<QQ", content, 40)
        has_chains = struct.unpack_from("<Q", content, 104 + 24)[0] & CALLCHAIN
        ids_at, ids_size = struct.unpack_from("<QQ", content, at + size)
        run = Run()
        for kind, body in split_records(content[at:at + size]):
            if kind == MMAP2:
                run.mappings.append(Mapping(*struct.unpack_from("<QQQ", body, 8),
                                            text_at(body, 64)))
            elif kind == SAMPLE:
                run.samples.append(decode_sample(body, has_chains))
        for _, body in split_records(content[ids_at:ids_at + ids_size]):
            run.build_ids.append((text_at(body, 28), body[4:4 + body[24]]))
        return run


def split_records(data):
    at = 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        yield kind, data[at + 8:at + size]
        at += size


def text_at(body, offset):
    return body[offset:body.index(b"\0", offset)].decode()


def decode_sample(body, has_chain):
    """As the recorder lays it out: address, task, time, period, a marked chain, branches."""
    values = struct.unpack(f"<{len(body) // 8}Q", body)
    chain = values[6:5 + values[4]] if has_chain else ()
    ends = values[7 + len(chain):] if has_chain else values[5:]
    return Sample(values[0], tuple(zip(ends[0::3], ends[1::3])), chain)
