"""What the end-to-end tests share. A typical test:

    from support import PROBES, assert_same_text, build, generate, oracle, record

    def test_contexts_equal_the_oracle():
        trace = record(build("calls.c", *PROBES), stacks=True)
        assert_same_text(generate(trace.program, trace.data), oracle(trace).text)

`build`, `record`, `oracle` and `profgen` keep their results on disk, for every test and every run,
so use their defaults where you can. Never change those files: copy them to `tmp_path` first.
"""
from .cache import cached, digest
from .commands import SANITIZED, assert_same_text, generate, profmill, run
from .llvm import oracle, profdata, profgen
from .paths import PROFMILL, PROGRAMS, REPOSITORY
from .programs import AARCH64, LINES, PROBES, build, source_file
from .text_profile import Function, parse_profile, total_samples
from .traces import Trace, record

__all__ = [
    "AARCH64", "LINES", "PROBES", "PROFMILL", "PROGRAMS", "REPOSITORY", "SANITIZED", "Function",
    "Trace", "assert_same_text", "build", "cached", "digest", "generate", "oracle", "parse_profile",
    "profdata", "profgen", "profmill", "record", "run", "source_file", "total_samples",
]
