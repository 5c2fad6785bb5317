"""Every command through every format, on a tiny and on a large input."""
from collections.abc import Iterator
from pathlib import Path

from ..agreement import Agreement, agreement
from ..measuring import Command, run, warm
from ..session import PROFGEN, Session, Workload, side_by_side
from ..tables import Row, Table
from .profiles import compare_listing, compare_merge

FORMATS = {"text": ["--text"], "raw": ["--binary"], "ExtBinary": ["--extbinary"],
           "compressed": ["--extbinary", "--compress-all-sections"]}
SHOW_OPTIONS = ["--all-functions", "--hot-func-list", "--show-format=json"]
Jobs = Iterator[tuple[str, Row]]


def alone(session: Session, command: Command) -> Row:
    return side_by_side(session.time_ours(command), None)


def trace_jobs(session: Session, workload: Workload) -> Jobs:
    """Leaves the workload's profile in the scratch folder, as ours.prof."""
    ours, theirs = session.scratch / "ours.prof", session.scratch / "theirs.prof"
    counts, unsymbolized = session.scratch / "ours.counts", session.scratch / "unsymbolized.txt"
    program = workload.program

    def compare(*options: str | Path) -> Row:
        command = session.generate(program, ours, *options)
        row = side_by_side(session.time_ours(command), session.time_peer(
            [PROFGEN, "--binary", program, "-o", theirs, *options]))
        session.check(agreement(ours, theirs) >= Agreement.SAME_PROFILE,
                      f"generate {options} differs from llvm-profgen's")
        return row

    inspecting = session.time_ours(session.command("inspect", workload.data))
    for options in "--stdio --no-branch-stack --sort pid,dso", "--stats":
        peer = session.time_peer(["perf", "report", "-f", *options.split(), "-i", workload.data])
        yield f"`inspect`, beside `perf report {options}`", side_by_side(inspecting, peer)
    yield "`count`", alone(session, session.command("count", "--binary", program, "-o", counts,
                                                    workload.data))
    yield "`generate` from counts", alone(session, session.generate(program, ours, counts))
    yield "`generate --format=gcc`", alone(
        session, session.generate(program, ours, "--format=gcc", workload.data))
    run(session.generate(program, unsymbolized, "--skip-symbolization", counts))
    yield "`generate --unsymbolized-profile`", compare("--unsymbolized-profile", unsymbolized)
    yield "`generate`, text to text", compare("--format=text", "--perfscript", workload.script)
    yield "`generate`, perf.data to ExtBinary", compare("--perfdata", workload.data)


def profile_jobs(session: Session, profile: Path) -> Jobs:
    files = {name: session.scratch / f"input.{name}" for name in FORMATS}
    for name, options in FORMATS.items():
        run(session.command("merge", *options, profile, "-o", files[name]))
    names = list(FORMATS)
    for source, target in zip(names, names[1:] + names[:1]):
        row = compare_merge(session, *FORMATS[target], files[source])
        yield f"`merge`, {source} to {target}", row

    for option in SHOW_OPTIONS:
        yield f"`show {option}`", compare_listing(session, "show", option, profile)
    yield "`overlap`", compare_listing(session, "overlap", profile, files["text"])
    yield "`report`", alone(
        session, session.command("report", profile, "-o", session.scratch / "page.html"))


def every_command(session: Session) -> list[Table]:
    """every command and format on a tiny and a large input, beside the peer that has one"""
    table = Table(
        "Every command",
        {"job": "Command", "tiny_profmill_seconds": "Tiny", "tiny_speed_ratio": "Ratio",
         "large_profmill_seconds": "Large", "large_speed_ratio": "Ratio"},
        "Ratios are to llvm-profgen or llvm-profdata. Like `inspect`, `perf report --sort` counts "
        "samples by process and file; `--stats` only counts records. Tiny "
        "is 2,000 samples of a small C program; large is 250,000 of flat's, on other requests.")
    rows: dict[str, Row] = {}
    workloads = {"tiny": session.workload("tiny"),
                 "large": session.workload("flat", "SEED=9", "SCALE=25")}
    for name, workload in workloads.items():
        warm(workload.program, workload.data, workload.script)
        jobs = dict(trace_jobs(session, workload))
        jobs.update(profile_jobs(session, session.scratch / "ours.prof"))
        for job, row in jobs.items():
            rows.setdefault(job, {"job": job}).update(
                {f"{name}_{key}": value for key, value in row.items()})
    table.rows = list(rows.values())
    return [table]
