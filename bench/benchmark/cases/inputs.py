"""One workload's samples in the forms and sizes that fleets have."""
import os
from pathlib import Path

from .. import perf_data
from ..agreement import as_text, same_bytes, total
from ..measuring import Command, piped, run, warm
from ..session import Session, Workload
from ..tables import Table

PROCESSES = 10_000
TIMES_AS_LONG = 10
COUNTS_IDENTITY_AT = 12


def respread(session: Session, workload: Workload, processes: int, alive: int,
             repeats: int) -> Path:
    def make(path: Path) -> None:
        recording = perf_data.Recording(workload.data)
        recording.write(path, perf_data.spread(recording, processes, alive, repeats))

    return session.prepared(f"{workload.name}-{repeats}x-in-{processes}.data", make)


def forms(session: Session) -> list[Table]:
    """flat through a pipe, compressed, in perf's default columns and over 10,000 processes"""
    flat = session.workload("flat")
    expected, output = session.scratch / "plain.prof", session.scratch / "form.prof"
    table = Table(
        "Other forms of input",
        {"form": "flat", "input_mb": "Size", "profmill_seconds": "profmill",
         "profmill_mb": "Memory", "bare_seconds": "Pipe or decompressor alone"},
        "Each form gives the same bytes.")

    def add(form: str, trace: Path, bare: Command = (), through_pipe: bool = False) -> None:
        warm(trace)
        command = session.generate(flat.program, output, "-" if through_pipe else trace)
        ours = session.time_ours(piped(["cat", trace], command) if through_pipe else command)
        session.check(same_bytes(output, expected), f"flat as {form} gives another profile")
        table.rows.append({"form": form, "input_mb": trace.stat().st_size / 1e6,
                           "profmill_seconds": ours.seconds, "profmill_mb": ours.megabytes,
                           "bare_seconds": session.time_ours(bare).seconds if bare else None})

    def printed(name: str, command: Command) -> Path:
        return session.prepared(name, lambda path: run(command, path))

    run(session.generate(flat.program, expected, flat.data))
    add("perf.data", flat.data)
    add("perf.data through a pipe", flat.data, piped(["cat", flat.data], ["cat"]), True)
    for suffix, tool in ("lz4", "lz4"), ("zst", "zstd"):
        compressed = printed(f"flat.data.{suffix}", [tool, "-c", flat.data])
        add(f"perf.data.{suffix}", compressed, [tool, "-dc", compressed])
    add(f"perf.data of {PROCESSES:,} processes", respread(session, flat, PROCESSES, 8, 1))
    add("text", flat.script)
    add("text in perf's default columns", printed(
        "flat.columns.script",
        ["perf", "script", "-f", "-F", "+brstack", "--show-mmap-events", "-i", flat.data]))
    return [table]


def distinct_stacks(session: Session, program: Path, trace: Path) -> int:
    """From the head of a counts file, which docs/formats.md describes."""
    packed, unpacked = session.scratch / "stacks.counts", session.scratch / "stacks"
    run(session.command("count", "--binary", program, "-o", packed, trace))
    run(["lz4", "-dc", packed], unpacked)
    with open(unpacked, "rb") as file:
        def number() -> int:
            (byte,) = file.read(1)
            return byte if byte < 0x80 else byte - 0x80 + (number() << 7)

        file.seek(COUNTS_IDENTITY_AT)
        file.read(number())
        for _ in range(number()):
            number()
        return number()


def growth(session: Session) -> list[Table]:
    """time and memory on flat and monolith with ten times the samples"""
    flat, monolith = session.workload("flat"), session.workload("monolith")
    output = session.scratch / "growth.prof"
    table = Table("Ten times the samples",
                  {"workload": "Workload", "input_mb": "Size", "stacks": "Distinct call stacks",
                   "profmill_seconds": "profmill", "profmill_mb": "Memory"})

    def add(name: str, program: Path, trace: Path) -> int:
        warm(trace)
        ours = session.time_ours(session.generate(program, output, trace))
        table.rows.append({"workload": name, "input_mb": trace.stat().st_size / 1e6,
                           "stacks": distinct_stacks(session, program, trace) or None,
                           "profmill_seconds": ours.seconds, "profmill_mb": ours.megabytes})
        return total(as_text(output))

    def record_longer(path: Path) -> None:
        samples = TIMES_AS_LONG * monolith.script.read_bytes().count(b"\n\n")
        recorder = session.recorder(f"out={path}", f"samples={samples}", "period=211", "stacks=1")
        run([*recorder, monolith.program, "1000000000", os.environ.get("SEED", "1")])

    longer = {flat: respread(session, flat, 1, 1, TIMES_AS_LONG),
              monolith: session.prepared("monolith-10x.data", record_longer)}
    for workload, trace in longer.items():
        short_total = add(workload.name, workload.program, workload.data)
        ratio = add(f"{workload.name} x {TIMES_AS_LONG}", workload.program, trace) / short_total
        session.check(abs(ratio / TIMES_AS_LONG - 1) < 0.05,
                      f"{workload.name}: {TIMES_AS_LONG} times the samples give {ratio:.2f} times "
                      "the counts")
    return [table]
