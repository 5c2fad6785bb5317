"""One workload's samples in the forms and sizes that fleets have."""
import os
from collections import Counter
from pathlib import Path

from .. import perf_data
from ..agreement import as_text, same_bytes, total
from ..measuring import Command, piped, run, warm
from ..session import Session, Workload
from ..tables import Table

PROCESSES = 10_000
TIMES_AS_LONG = 10
COUNTS_IDENTITY_AT = 12
SUFFIXES = {"lz4": "lz4", "zstd": "zst"}


def respread(session: Session, workload: Workload, processes: int, alive: int,
             repeats: int) -> Path:
    def make(path: Path) -> None:
        recording = perf_data.Recording(workload.data)
        recording.write(path, perf_data.spread(recording, processes, alive, repeats))

    return session.prepared(f"{workload.name}-{repeats}x-in-{processes}.data", make)


def printed(session: Session, workload: Workload, name: str, columns: str) -> Path:
    command: Command = ["perf", "script", "-f", "-F", columns, "--show-mmap-events", "-i",
                        workload.data]
    return session.prepared(f"{workload.name}.{name}.script", lambda path: run(command, path))


def compressed(session: Session, workload: Workload, tool: str) -> Path:
    return session.prepared(f"{workload.name}.data.{SUFFIXES[tool]}",
                            lambda path: run([tool, "-c", workload.data], path))


def forms(session: Session) -> list[Table]:
    """flat through a pipe, compressed, in perf's default columns and over 10,000 processes"""
    flat = session.workload("flat")
    expected, output = session.scratch / "plain.prof", session.scratch / "form.prof"
    table = Table(
        "Other forms of input",
        {"form": "flat", "input_mb": "Size", "profmill_seconds": "profmill",
         "profmill_mb": "Memory", "bare_seconds": "Pipe or decompressor alone",
         "bound_seconds": "Bound"},
        "Each form gives the same bytes. Its bound is twice the time of the plain perf.data or "
        "text, plus that of the pipe or decompressor.")

    def add(form: str, trace: Path, plain_seconds: float = 0, bare: Command = (),
            through_pipe: bool = False) -> float:
        warm(trace)
        command = session.generate(flat.program, output, "-" if through_pipe else trace)
        ours = session.time_ours(piped(["cat", trace], command) if through_pipe else command)
        session.check(same_bytes(output, expected), f"flat as {form} gives another profile")
        bare_seconds = session.time_ours(bare).seconds if bare else 0
        table.rows.append({"form": form, "input_mb": trace.stat().st_size / 1e6,
                           "profmill_seconds": ours.seconds, "profmill_mb": ours.megabytes,
                           "bare_seconds": bare_seconds or None,
                           "bound_seconds": 2 * plain_seconds + bare_seconds or None})
        return ours.seconds

    run(session.generate(flat.program, expected, flat.data))
    plain = add("perf.data", flat.data)
    add("perf.data through a pipe", flat.data, plain, piped(["cat", flat.data], ["cat"]),
        through_pipe=True)
    for tool, suffix in SUFFIXES.items():
        trace = compressed(session, flat, tool)
        add(f"perf.data.{suffix}", trace, plain, [tool, "-dc", trace])
    add(f"perf.data of {PROCESSES:,} processes",
        respread(session, flat, processes=PROCESSES, alive=8, repeats=1), plain)
    plain = add("text", flat.script)
    add("text in perf's default columns", printed(session, flat, "columns", "+brstack"), plain)
    return [table]


def counts_by_context(unsymbolized: Path) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    context = ""
    with open(unsymbolized) as lines:
        for line in lines:
            if line.startswith("["):
                context = line
            elif ":" in line:
                place, count = line.split(":")
                counts[context, place] += int(count)
    return counts


def chains(session: Session) -> list[Table]:
    """call chains from text, also as the file offsets that perf 6.1 prints"""
    table = Table(
        "Call chains from text",
        {"workload": "Workload", "data_seconds": "perf.data", "text_seconds": "Text",
         "offsets_seconds": "perf's text", "same_context": "Same context"},
        "perf's text has no dso column. The last column is the share of its range and branch "
        "counts that get the context that the perf.data gives.")
    output = session.scratch / "chains.prof"

    def seconds(workload: Workload, trace: Path) -> float:
        warm(trace)
        return session.time_ours(session.generate(workload.program, output, trace)).seconds

    def counts(workload: Workload, trace: Path) -> Counter[tuple[str, str]]:
        run(session.generate(workload.program, output, "--skip-symbolization", trace))
        return counts_by_context(output)

    for workload in map(session.workload, ("cs-probe", "cs-line", "monolith")):
        offsets = printed(session, workload, "offsets", "ip,brstack")
        expected = counts(workload, workload.data)
        share = (expected & counts(workload, offsets)).total() / expected.total()
        session.check(share >= 0.99, f"{workload.name}: only {share:.2%} get the same context")
        table.rows.append({"workload": workload.name, "same_context": f"{share:.3%}",
                           "data_seconds": seconds(workload, workload.data),
                           "text_seconds": seconds(workload, workload.script),
                           "offsets_seconds": seconds(workload, offsets)})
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
        file.read(number())  # The identity.
        for _ in range(number()):  # The account.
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
        # In text with call chains, a blank line stands before each sample.
        samples = TIMES_AS_LONG * monolith.script.read_bytes().count(b"\n\n")
        recorder = session.recorder(f"out={path}", f"samples={samples}", "period=211", "stacks=1")
        run([*recorder, monolith.program, "1000000000", os.environ.get("SEED", "1")])

    longer = {flat: respread(session, flat, processes=1, alive=1, repeats=TIMES_AS_LONG),
              monolith: session.prepared("monolith-10x.data", record_longer)}
    for workload, trace in longer.items():
        short_total = add(workload.name, workload.program, workload.data)
        ratio = add(f"{workload.name} x {TIMES_AS_LONG}", workload.program, trace) / short_total
        session.check(abs(ratio / TIMES_AS_LONG - 1) < 0.05,
                      f"{workload.name}: {TIMES_AS_LONG} times the samples give {ratio:.2f} times "
                      "the counts")
    return [table]
