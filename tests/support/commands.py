"""Running profmill and other programs."""
import itertools
import json
import os
import resource
import shlex
import subprocess

from .paths import PROFMILL

# Apart from every status that profmill uses, so that a finding never passes for a refusal.
SANITIZER_STATUS = 99
SANITIZER_ENVIRONMENT = {
    "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:detect_leaks=1:allocator_may_return_null=1",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:halt_on_error=1:print_stacktrace=1",
}
SANITIZED = PROFMILL.is_file() and b"__asan_init" in PROFMILL.read_bytes()

# With these, `generate` and llvm-profgen write each context whole, as "[main:3 @ parse]".
WHOLE_CONTEXTS = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0")


def run(*command, status=0, env=None, text=True, timeout=120, **options):
    """Runs a command, checks its exit status (None: any) and returns the CompletedProcess.

    `env` adds to the environment; the other options are subprocess.run's. Output is captured.
    """
    command = [str(word) for word in command]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    if text:
        options.update(encoding="utf-8", errors="surrogateescape")
    environment = {**os.environ, **SANITIZER_ENVIRONMENT, **(env or {})}
    result = subprocess.run(command, env=environment, timeout=timeout, **options)
    problem = f"{shlex.join(command)}\nexit status {result.returncode}\n{result.stderr}"
    assert result.returncode != SANITIZER_STATUS, problem
    assert status is None or result.returncode == status, problem
    return result


def profmill(*arguments, **options):
    """Runs the program under test, like `run`."""
    return run(PROFMILL, *arguments, **options)


def attempt(binary, *arguments, **options):
    """Runs `profmill generate` on the inputs and options given, with text on standard output."""
    return profmill("generate", "--binary", binary, "--format=text", "-o", "-", *arguments,
                    **options)


def generate(binary, *arguments, **options):
    """The text profile."""
    return attempt(binary, *arguments, **options).stdout


def refusal(binary, *arguments, command="generate", **options):
    """The message with which the command fails, having written nothing."""
    result = profmill(command, "--binary", binary, "-o", "-", *arguments, status=1, **options)
    assert result.stdout == ""
    return result.stderr


def account(binary, *arguments, command="generate", **options):
    """The `samples` of the command's report, which must add up."""
    result = profmill(command, "--binary", binary, "-o", "/dev/null", "--report=-", *arguments,
                      **options)
    samples = json.loads(result.stdout)["samples"]
    assert samples["read"] == samples["used"] + sum(samples["dropped"].values())
    return samples


def limited(kind, size):
    """A `preexec_fn` that sets a limit of the module `resource`."""
    return lambda: resource.setrlimit(kind, (size, size))


def packed(tool, content, *options):
    """What lz4, zstd or gzip makes of the bytes."""
    return run(tool, "-1c", *options, input=content, text=False).stdout


def saved(path, contents):
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def assert_same_text(actual, expected):
    """Shows the first line that differs. pytest's own diff of two long profiles takes minutes."""
    pairs = itertools.zip_longest(actual.splitlines(True), expected.splitlines(True))
    for number, (actual_line, expected_line) in enumerate(pairs, 1):
        if actual_line != expected_line:
            before = "".join(expected.splitlines(True)[max(0, number - 6):number - 1])
            raise AssertionError(
                f"line {number} is {actual_line!r}, not {expected_line!r}, after:\n{before}")
