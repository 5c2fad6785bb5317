"""The benchmark, on a user's own binary and trace."""
import json

import pytest
from support import LINES, PROFMILL, REPOSITORY, build, record, run

pytestmark = pytest.mark.release_only


def benchmark(folder, program, trace, profmill=PROFMILL):
    result = run("/usr/bin/python3", "-B", "-m", "benchmark", "--binary", program, "--trace", trace,
                 "--profmill", profmill, "--workloads", folder, "--json", folder / "json",
                 "--runs=1", "--threads=2", env={"PYTHONPATH": REPOSITORY / "bench"})
    return result, json.loads((folder / "json").read_text())


def test_tables_and_json(tmp_path):
    trace = record(build("calls.c", *LINES))
    result, figures = benchmark(tmp_path, trace.program, trace.script)
    speed, rates, stages, scaling = (table["rows"][0] for table in figures["cases"]["own"])
    assert speed["agreement"] == "same bytes" and "| same bytes |" in result.stdout
    assert speed["speed_ratio"] == speed["peer_seconds"] / speed["profmill_seconds"]
    assert rates["samples"] == 2000
    assert {"symbolize_seconds", "encode_seconds"} <= set(stages)
    assert {"threads_1_seconds", "threads_2_seconds"} <= set(scaling)


def test_a_profile_that_differs_is_shown(tmp_path):
    trace = record(build("calls.c", *LINES))
    doubling = tmp_path / "doubling"
    doubling.write_text(f'#!/bin/sh\nexec "{PROFMILL}" "$@" "{trace.data}"\n')
    doubling.chmod(0o755)
    _, figures = benchmark(tmp_path, trace.program, trace.script, doubling)
    assert figures["cases"]["own"][0]["rows"][0]["agreement"] == "different"
