"""What the tests of traces share."""
import json

import pytest
from support import (LINES, assert_same_text, build, generate, oracle, profmill, record, refusal,
                     run, saved)
from support.perf_data import Run, perf_file, script_text

flat_and_chains = pytest.mark.parametrize("stacks", [False, True], ids=["flat", "chains"])
FORMS = {"data": perf_file, "text": script_text,
         "text with pids": lambda records: script_text(records, with_pid=True)}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def recorded(*flags, stacks=False, **options):
    """A trace of the C test program, and its records. It is long enough to fill several chunks."""
    trace = record(build("calls.c", *LINES, *flags), stacks=stacks, samples=1000, **options)
    return trace, Run.of(trace)


def written(folder, content, name="trace"):
    return saved(folder / name, content)


def printed(data, *options):
    """The real perf's text of a perf.data."""
    return run("perf", "script", "-f", "-i", data, "--show-mmap-events", *options).stdout


def assert_clean(trace, path, *options, **run_options):
    """The profile is the one that llvm-profgen makes of the recorder's own text."""
    assert_same_text(generate(trace.program, path, *options, **run_options), oracle(trace).text)


def assert_same_profile(binary, path, expected_path, *options):
    assert_same_text(generate(binary, path, *options), generate(binary, expected_path))


def refused(binary, path, *arguments, **options):
    """The message, which must name the trace."""
    message = refusal(binary, path, *arguments, **options)
    assert str(path) in message
    return message


def inspected(path, **options):
    return json.loads(profmill("inspect", "--json", path, **options).stdout)
