"""Merging and converting large profiles, beside llvm-profdata."""
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..agreement import Agreement, agreement, same_bytes
from ..measuring import measure_once, run
from ..session import PROFDATA, SIDE_BY_SIDE, Session, run_all, side_by_side
from ..tables import Row, Table
from .nightly import fleet

MERGED_PROFILES = 100
MANY_PROFILES = 2000
LARGE_TEXT = 100_000_000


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


def many_functions(session: Session, path: Path) -> None:
    """The text of a large program: flat's profile again and again, under other names."""
    workload = session.workload("flat")
    run(session.generate(workload.program, path, workload.data, "--format=text"))
    template = re.sub(r"([A-Za-z_][\w.$]*):", r"\1_v{0:02}:", path.read_text())
    copies = range(round(LARGE_TEXT / len(template.format(0))))
    path.write_text("".join(template.format(copy) for copy in copies))


def many_contexts(session: Session, path: Path) -> None:
    workload = session.workload("cs-probe")
    run(session.generate(workload.program, path, workload.data, "--format=text",
                         "--csspgo-preinliner=false", "--gen-cs-nested-profile=false",
                         f"--output-size-limit={LARGE_TEXT}"))


def merging(session: Session) -> Iterator[Row]:
    profiles = nightly_profiles(session)
    size = f"{profiles[0].stat().st_size / 1e6:.1f} MB"
    yield {"job": f"Merge {len(profiles)} profiles of {size}",
           **compare_merge(session, "--extbinary", *profiles)}
    many = measure_once(session.command("merge", "--extbinary", "-o", session.scratch / "many.prof",
                                        *profiles * (MANY_PROFILES // len(profiles))))
    yield {"job": f"Merge {MANY_PROFILES:,} of them", **side_by_side(many, None)}


def compare_listing(session: Session, command: str, *arguments: str | Path) -> Row:
    ours, theirs = session.scratch / "ours.shown", session.scratch / "theirs.shown"
    row = side_by_side(session.time_ours(session.command(command, *arguments), ours),
                       session.time_peer([PROFDATA, command, "--sample", *arguments], theirs))
    # llvm-profdata prints hot functions that tie in the order of a hash table.
    is_same = same_bytes(ours, theirs) or ("--hot-func-list" in arguments and sorted(
        ours.read_bytes().splitlines()) == sorted(theirs.read_bytes().splitlines()))
    session.check(is_same, f"{command} differs from llvm-profdata's")
    return row


def converting(session: Session, kind: str, text: Path) -> Iterator[Row]:
    binary = session.scratch / f"{kind}.prof"
    run(session.command("merge", text, "-o", binary))
    name = f"{text.stat().st_size / 1e6:.0f} MB of {kind}"
    yield {"job": f"{name}: text to ExtBinary", **compare_merge(session, "--extbinary", text)}
    yield {"job": f"{name}: ExtBinary to text", **compare_merge(session, "--text", binary)}
    yield {"job": f"{name}: to MD5 names, compressed",
           **compare_merge(session, "--use-md5", "--compress-all-sections", binary)}
    yield {"job": f"{name}: `show`", **compare_listing(session, "show", binary)}
    yield {"job": f"{name}: `overlap`", **compare_listing(session, "overlap", binary, text)}


def merge_and_convert(session: Session) -> list[Table]:
    """merging 100 and 2,000 profiles; converting, showing and comparing 100 MB of text"""
    table = Table("Existing profiles", {"job": "Job", **SIDE_BY_SIDE}, "The peer is llvm-profdata.")
    table.rows += merging(session)
    for kind, make in ("functions", many_functions), ("contexts", many_contexts):
        text = session.prepared(f"{kind}.txt", partial(make, session))
        table.rows += converting(session, kind, text)
    return [table]
