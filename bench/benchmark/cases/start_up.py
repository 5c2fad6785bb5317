"""A short trace of a large binary, where reading the debug info is nearly all the work."""
from pathlib import Path

from ..agreement import as_text, total
from ..measuring import run, warm
from ..session import PROFGEN, SIDE_BY_SIDE, Session, side_by_side
from ..tables import Table


def debug_forms(session: Session) -> list[Table]:
    """rocksdb with its debug info compressed in each way, beside llvm-profgen"""
    workload = session.workload("rocksdb")
    ours, theirs = session.scratch / "ours.prof", session.scratch / "theirs.prof"
    table = Table("Start-up", {"form": "Debug info", "input_mb": "Binary", **SIDE_BY_SIDE},
                  "The peer is llvm-profgen.")

    def converted(form: str, source: Path, option: str) -> Path:
        def make(folder: Path) -> None:
            folder.mkdir()
            run(["llvm-objcopy-22", option, source, folder / source.name])

        return session.prepared(f"rocksdb-{form}", make) / source.name

    plain = converted("plain", workload.program, "--decompress-debug-sections")
    programs = {"zlib": workload.program, "uncompressed": plain,
                "zstd": converted("zstd", plain, "--compress-debug-sections=zstd")}
    for form, program in programs.items():
        warm(program, workload.data)
        measured = session.time_ours(session.generate(program, ours, workload.data))
        peer = session.time_peer(
            [PROFGEN, "--binary", program, "--perfdata", workload.data, "-o", theirs])
        session.check(total(as_text(ours)) == total(as_text(theirs)),
                      f"rocksdb, {form}: the totals differ")
        table.rows.append({"form": form, "input_mb": program.stat().st_size / 1e6,
                           **side_by_side(measured, peer)})
    return [table]
