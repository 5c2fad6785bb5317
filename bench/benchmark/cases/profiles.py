"""Merging and converting large profiles, beside llvm-profdata."""
from pathlib import Path

from ..agreement import Agreement, agreement
from ..measuring import measure_once, run
from ..session import PROFDATA, SIDE_BY_SIDE, Session, run_all, side_by_side
from ..tables import Row, Table
from .nightly import fleet

MERGED_PROFILES = 100
MANY_PROFILES = 2000


def compare_merge(session: Session, *arguments: str | Path) -> Row:
    """Gives the same command line to `profmill merge` and `llvm-profdata merge`."""
    ours, theirs = session.scratch / "ours.merged", session.scratch / "theirs.merged"
    row = side_by_side(
        session.time_ours(session.command("merge", *arguments, "-o", ours)),
        session.time_peer([PROFDATA, "merge", "--sample", *arguments, "-o", theirs]))
    session.check(agreement(ours, theirs) >= Agreement.SAME_PROFILE,
                  f"merge {' '.join(map(str, arguments[:3]))} differs from llvm-profdata's")
    return row


def nightly_profiles(session: Session) -> list[Path]:
    """Different profiles of one program, each made of two traces."""
    folder = fleet(session)
    traces = sorted((folder / "traces").glob("flat-*"))
    profiles = [session.scratch / f"night-{index}.prof" for index in range(MERGED_PROFILES)]
    run_all(session.generate(folder / "binaries/flat", profile, traces[index % len(traces)],
                             traces[(index + 1 + index // len(traces)) % len(traces)])
            for index, profile in enumerate(profiles))
    return profiles


def merge_and_convert(session: Session) -> list[Table]:
    """merging 100 and 2,000 profiles, and converting 100 MB of text, beside llvm-profdata"""
    table = Table("Merging and converting profiles", {"job": "Job", **SIDE_BY_SIDE},
                  "The peer is llvm-profdata merge.")
    profiles = nightly_profiles(session)
    size = f"{profiles[0].stat().st_size / 1e6:.1f} MB"
    table.rows.append({"job": f"Merge {len(profiles)} profiles of {size}",
                       **compare_merge(session, "--extbinary", *profiles)})
    many = measure_once(session.command("merge", "--extbinary", "-o", session.scratch / "many.prof",
                                        *profiles * (MANY_PROFILES // len(profiles))))
    table.rows.append({"job": f"Merge {MANY_PROFILES:,} of them", **side_by_side(many, None)})

    workload = session.workload("cs-probe")
    text, binary = session.scratch / "contexts.txt", session.scratch / "contexts.prof"
    for path, name in (text, "text"), (binary, "extbinary"):
        run(session.generate(workload.program, path, workload.data, f"--format={name}",
                             "--csspgo-preinliner=false", "--gen-cs-nested-profile=false"))
    size = f"{text.stat().st_size / 1e6:.0f} MB"
    table.rows.append({"job": f"{size} of text to ExtBinary",
                       **compare_merge(session, "--extbinary", text)})
    table.rows.append({"job": f"ExtBinary to {size} of text",
                       **compare_merge(session, "--text", binary)})
    return [table]
