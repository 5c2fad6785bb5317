"""A night's traces of two services, beside llvm-profgen and a merge, and the rates behind it."""
import json
import shutil
from pathlib import Path

from ..agreement import as_text, same_bytes, total
from ..measuring import Command, Measurement, measure_once, run, warm
from ..session import PROFDATA, PROFGEN, SIDE_BY_SIDE, Session, run_all, side_by_side
from ..tables import Table
from .inputs import compressed

SERVICES = {"flat": "stacks=0", "cs-probe": "stacks=1"}
TRACES_PER_SERVICE = 50
SAMPLES_PER_TRACE = 20_000


def fleet(session: Session) -> Path:
    """A folder with binaries/SERVICE, traces/SERVICE-N.data and text/SERVICE-N.script."""
    def make(folder: Path) -> None:
        for part in "binaries", "traces", "text":
            (folder / part).mkdir(parents=True)
        for service, stacks in SERVICES.items():
            program = shutil.copy(session.workload(service).program, folder / "binaries" / service)
            run_all([*session.recorder(f"out={folder}/traces/{service}-{seed}.data",
                                       f"text={folder}/text/{service}-{seed}.script",
                                       f"samples={SAMPLES_PER_TRACE}", "period=1009", stacks),
                     program, "100000000", str(seed)] for seed in range(TRACES_PER_SERVICE))

    return session.prepared("fleet", make)


def time_peer(session: Session, folder: Path) -> Measurement:
    """Leaves SERVICE.prof in the scratch folder."""
    scripts = sorted((folder / "text").iterdir())
    warm(*scripts)
    words: list[str] = []
    for script in scripts:
        service = script.stem.rsplit("-", 1)[0]
        words += [f"--binary={folder}/binaries/{service}", f"--perfscript={script}",
                  f"--output={session.scratch}/{script.stem}.part"]
    jobs = session.scratch / "jobs"
    jobs.write_text("\0".join(words))
    steps: list[Command] = [["xargs", "-0", "-a", jobs, "-n3", f"-P{session.threads}", PROFGEN]]
    for service in SERVICES:
        parts = [f"{session.scratch}/{service}-{seed}.part" for seed in range(TRACES_PER_SERVICE)]
        steps.append([PROFDATA, "merge", "--sample", "--extbinary", *parts,
                      "-o", session.scratch / f"{service}.prof"])
    results = [session.time_peer(step) for step in steps]
    return Measurement(sum(result.seconds for result in results),
                       max(result.megabytes for result in results))


def check_profiles(session: Session, folder: Path, published: Path) -> None:
    expected = session.scratch / "expected.prof"
    for service in SERVICES:
        (profile,) = published.glob(f"{service}-*.prof")
        traces = (folder / "traces").glob(f"{service}-*")
        run(session.generate(folder / "binaries" / service, expected, *traces))
        session.check(same_bytes(profile, expected), f"batch and generate differ on {service}")
        # A merge of fragments is another profile, but it holds the same samples.
        ratio = total(as_text(profile)) / total(as_text(session.scratch / f"{service}.prof"))
        session.check(abs(ratio - 1) < 0.01, f"{service} has {ratio:.3f} times the peer's counts")


def batch(session: Session) -> list[Table]:
    """100 traces of two services, beside parallel llvm-profgen runs and a merge"""
    folder = fleet(session)
    peer = time_peer(session, folder)
    traces = list((folder / "traces").iterdir())
    warm(*traces)
    published = session.scratch / "published"
    command = session.command("batch", "--binaries", folder / "binaries", "--output-dir", published,
                              folder / "traces")
    plain = session.time_ours(command)
    check_profiles(session, folder, published)
    with_state = [*command, "--state", session.scratch / "state"]
    first = measure_once(with_state)
    again = session.time_ours(with_state)
    check_profiles(session, folder, published)

    size = sum(trace.stat().st_size for trace in traces)
    table = Table(
        "The nightly job", {"job": "Job", **SIDE_BY_SIDE, "input_gbps": "GB/s"},
        f"{len(traces)} traces of {SAMPLES_PER_TRACE:,} samples ({size / 1e9:.1f} GB), half of flat"
        f" and half of cs-probe. The peer is {session.threads} llvm-profgen processes at a time on"
        " the text, then llvm-profdata merge; its memory is that of its largest process.")
    for job, ours in ("`batch`", plain), ("`batch --state`, first run", first):
        table.rows.append({"job": job, **side_by_side(ours, peer),
                           "input_gbps": size / 1e9 / ours.seconds})
    table.rows.append({"job": "`batch --state`, no new trace", **side_by_side(again, None)})
    return [table]


def rates(session: Session) -> list[Table]:
    """what one thread of batch counts in a second, and the size of its state"""
    table = Table(
        "Counting on one thread",
        {"trace": "Trace", "input_mb": "Size", "count_gbps": "GB/s",
         "samples_millions": "Samples a second", "state_kilobytes": "State, in kB"},
        "The stage `count` of `batch --state`, from its report. GB/s is of the file as stored.")
    published, state = session.scratch / "rates", session.scratch / "rates-state"

    def add(name: str, program: Path, trace: Path) -> None:
        warm(trace)
        stages = []
        for _ in range(session.runs):
            shutil.rmtree(state, ignore_errors=True)
            run(session.command("batch", "--binaries", program, "-o", published, "--state", state,
                                trace, threads=1))
            report = json.loads((published / "report.json").read_text())
            stages += [stage for stage in report["stages"] if stage["name"] == "count"]
        median = sorted(stages, key=lambda stage: float(stage["seconds"]))[len(stages) // 2]
        (entry,) = state.iterdir()
        table.rows.append({"trace": name, "input_mb": trace.stat().st_size / 1e6,
                           "count_gbps": median["bytes_per_second"] / 1e9,
                           "samples_millions": median["samples_per_second"] / 1e6,
                           "state_kilobytes": entry.stat().st_size // 1000})

    for name in "flat", "cs-probe", "monolith":
        add(name, session.workload(name).program, session.workload(name).data)
    flat = session.workload("flat")
    add("flat, in zstd", flat.program, compressed(session, flat, "zstd"))
    return [table]
