"""What the tests of traces share."""
import json
from pathlib import Path

from support import LINES, assert_same_text, build, generate, oracle, profmill, record
from support.perf_data import Run

CONTEXTS = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0")


def recorded(*flags, stacks=False, **options):
    """A trace of the C test program, and its records. It is long enough to fill several chunks."""
    trace = record(build("calls.c", *LINES, *flags), stacks=stacks, samples=1000, **options)
    return trace, Run.of(trace)


def written(folder, content, name="trace"):
    path = Path(folder) / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_clean(trace, path, *options, **run_options):
    """The profile is the one that llvm-profgen makes of the recorder's own text."""
    assert_same_text(generate(trace.program, path, *options, **run_options), oracle(trace).text)


def assert_same_profile(binary, path, expected_path, *options):
    assert_same_text(generate(binary, path, *options), generate(binary, expected_path))


def attempt(binary, *arguments, status=0, **options):
    return profmill("generate", "--binary", binary, "--format=text", "-o", "-", *arguments,
                    status=status, **options)


def refusal(binary, path, *arguments, **options):
    """The message, which must name the trace."""
    result = attempt(binary, path, *arguments, status=1, **options)
    assert str(path) in result.stderr and not result.stdout
    return result.stderr


def account(binary, path, *options):
    report = Path(f"{path}.json")
    attempt(binary, path, "--report", report, *options)
    samples = json.loads(report.read_text())["samples"]
    assert samples["read"] == samples["used"] + sum(samples["dropped"].values())
    return samples


def inspected(path, **options):
    return json.loads(profmill("inspect", "--json", path, **options).stdout)
