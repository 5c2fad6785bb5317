"""The benchmark's command line."""
import argparse
import json
import os
import platform
import re
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from .cases import CASES, Case, conversion
from .measuring import CommandFailed, children_cpu_seconds, run
from .session import BENCH, PROFGEN, Session, note
from .tables import Table


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def existing(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    cases = "\n".join(f"  {name:12} {case.__doc__}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        prog="bench/run", formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Runs profmill and its peers side by side, checks that their outputs agree, "
                    "and prints\nMarkdown tables. SEED and SCALE in the environment shape new "
                    "workloads (bench/workloads/make).",
        epilog=f"cases (all by default):\n{cases}")
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE")
    add("--only", metavar="NAME,...", help="the workloads of the case `generate` (all six)")
    add("--binary", type=existing, help="measure your own binary instead, with --trace")
    add("--trace", type=existing, help="its perf.data or perf script text")
    add("--workloads", type=Path, metavar="DIR", default=BENCH.parent / "build/workloads",
        help="where recordings are made, or found from an earlier run (build/workloads)")
    add("--json", type=Path, metavar="FILE", default=BENCH.parent / "build/benchmark.json",
        help="where the figures are also written (build/benchmark.json)")
    add("--profmill", type=existing, metavar="FILE", default=BENCH.parent / "build/profmill",
        help="the program to measure (build/profmill)")
    add("--threads", type=positive, metavar="N", default=len(os.sched_getaffinity(0)),
        help="threads of profmill, and processes of a peer that is run in parallel (all CPUs)")
    add("--runs", type=positive, metavar="N", default=5, help="runs of profmill for a median (5)")
    add("--peer-runs", type=positive, metavar="N", default=1, help="the same for the peers (1)")
    arguments = parser.parse_args()
    if bool(arguments.binary) != bool(arguments.trace):
        parser.error("--binary and --trace go together")
    arguments.only = arguments.only.split(",") if arguments.only else []
    for names, known in (arguments.cases, list(CASES)), (arguments.only, list(conversion.EXPECTED)):
        for name in set(names) - set(known):
            parser.error(f"'{name}' is none of {', '.join(known)}")
    return arguments


def chosen_cases(arguments: argparse.Namespace) -> dict[str, Case]:
    cases = {name: CASES[name] for name in arguments.cases}
    if arguments.only:
        cases["generate"] = lambda session: conversion.reference(session, arguments.only)
    if arguments.binary:
        cases["own"] = lambda session: conversion.own(session, arguments.binary, arguments.trace)
    return cases or CASES


def describe_setting(session: Session) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peer_version = re.findall(r"version (\S+)", run([PROFGEN, "--version"]).stdout)[0]
    return (f"{run([session.profmill, '--version']).stdout.strip()} and LLVM {peer_version} on "
            f"{model[1] if model else platform.machine()}, {session.threads} threads, warm cache. "
            f"Times are of whole processes: the median of {session.runs} for profmill and of "
            f"{session.peer_runs} for its peers.")


def run_case(session: Session, name: str, case: Case) -> list[Table]:
    note(f"Running {name}")
    start, cpu_start = time.monotonic(), children_cpu_seconds()
    try:
        tables = case(session)
    except CommandFailed as failure:
        session.check(False, f"{name}: {failure}")
        return []
    note(f"  took {time.monotonic() - start:.0f} s, and its commands "
         f"{children_cpu_seconds() - cpu_start:.0f} s of CPU time")
    for table in tables:
        if name in CASES:
            table.note = f"{table.note} From `bench/run {name}`.".strip()
        print(table.markdown(), flush=True)
    return tables


def main() -> int:
    arguments = parse_arguments()
    arguments.workloads.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=arguments.workloads) as scratch:
        session = Session(arguments.profmill, arguments.workloads.resolve(),
                          Path(scratch).resolve(), arguments.threads, arguments.runs,
                          arguments.peer_runs)
        setting = describe_setting(session)
        print(f"{setting}\n", flush=True)
        cases = {name: [asdict(table) for table in run_case(session, name, case)]
                 for name, case in chosen_cases(arguments).items()}
    results = {"setting": setting, "cases": cases, "failures": session.failures}
    arguments.json.write_text(json.dumps(results, indent=1) + "\n")
    for failure in session.failures:
        note(f"FAILED: {failure}")
    return 1 if session.failures else 0


sys.exit(main())
