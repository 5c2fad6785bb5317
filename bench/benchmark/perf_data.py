"""Makes larger and busier traces out of a perf.data that lbrsim wrote without call chains."""
import itertools
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

COMM, EXIT, FORK, SAMPLE, MMAP2, FINISHED_ROUND = 3, 4, 7, 9, 10, 68
DATA_SECTION_AT = 40
FEATURE_COUNT = 3
ROUND = struct.pack("<IHH", FINISHED_ROUND, 0, 8)

# Offsets in the records.
TASK_AT, MAPPING_ADDRESS_AT = 8, 16
SAMPLE_IP_AT, SAMPLE_TASK_AT, SAMPLE_BRANCHES_AT, BRANCH_SIZE = 8, 16, 48, 24


class Recording:
    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        start, size = struct.unpack_from("<QQ", content, DATA_SECTION_AT)
        self.header, self.features = content[:start], content[start + size:]
        self.records: list[bytes] = []
        at = start
        while at < start + size:
            (record_size,) = struct.unpack_from("<H", content, at + 6)
            self.records.append(content[at:at + record_size])
            at += record_size
        self.size = size

    def of_type(self, *types: int) -> list[bytes]:
        return [record for record in self.records if record[0] in types]

    def write(self, path: Path, records: Iterable[bytes]) -> None:
        """Writes this recording's header and features around other records."""
        with open(path, "wb") as file:
            file.write(self.header)
            file.writelines(records)
            size = file.tell() - len(self.header)
            features = bytearray(self.features)
            for at in range(0, 16 * FEATURE_COUNT, 16):
                (offset,) = struct.unpack_from("<Q", features, at)
                struct.pack_into("<Q", features, at, offset + size - self.size)
            file.write(features)
            file.seek(DATA_SECTION_AT + 8)
            file.write(struct.pack("<Q", size))


class Process:
    """Gives records another process id, another load address and a new time."""

    def __init__(self, pid: int, slide: int, clock: Iterator[int]) -> None:
        self.task = struct.pack("<II", pid, pid)
        self.pid, self.slide, self.clock = pid, slide, clock
        self.sample_slides: dict[int, int] = {}

    def sample_id(self) -> bytes:
        return self.task + struct.pack("<Q", next(self.clock))

    def task_event(self, record_type: int) -> bytes:
        sample_id = self.sample_id()
        header = struct.pack("<IHHIIII", record_type, 0, 48, self.pid, 1, self.pid, 1)
        return header + sample_id[8:] + sample_id

    def setup(self, record: bytes) -> bytes:
        result = bytearray(record[:TASK_AT] + self.task + record[TASK_AT + 8:-16])
        if record[0] == MMAP2:
            (address,) = struct.unpack_from("<Q", record, MAPPING_ADDRESS_AT)
            struct.pack_into("<Q", result, MAPPING_ADDRESS_AT, address + self.slide)
        return bytes(result) + self.sample_id()

    def sample(self, record: bytes) -> bytes:
        # Read as one long number, a sample has all its addresses moved by a single addition.
        size = len(record)
        if size not in self.sample_slides:
            sources = range(SAMPLE_BRANCHES_AT, size, BRANCH_SIZE)
            places = [SAMPLE_IP_AT, *sources, *(at + 8 for at in sources)]
            self.sample_slides[size] = sum(self.slide << 8 * at for at in places)
        moved = int.from_bytes(record, "little") + self.sample_slides[size]
        record = moved.to_bytes(size, "little")
        return record[:SAMPLE_TASK_AT] + self.sample_id() + record[SAMPLE_TASK_AT + 16:]


def spread(recording: Recording, processes: int, alive: int, repeats: int = 1) -> Iterator[bytes]:
    """All samples, `repeats` times, dealt to processes of which `alive` run at a time."""
    samples = recording.of_type(SAMPLE) * repeats
    setup = recording.of_type(COMM, MMAP2)
    clock = itertools.count(1_000_000_000, 1000)
    for first in range(0, processes, alive):
        group = [Process(1000 + index, index << 21, clock) for index in range(first, first + alive)]
        for process in group:
            yield process.task_event(FORK)
            yield from map(process.setup, setup)
        share = samples[len(samples) * first // processes:
                        len(samples) * (first + alive) // processes]
        for number, (process, sample) in enumerate(zip(itertools.cycle(group), share), 1):
            yield process.sample(sample)
            if number % 512 == 0:
                yield ROUND
        yield from (process.task_event(EXIT) for process in group)
