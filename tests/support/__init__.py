"""What the end-to-end tests share. A typical test:

    from support import PROBES, assert_same_text, build, generate, oracle, record

    def test_contexts_equal_the_oracle():
        trace = record(build("calls.c", *PROBES), stacks=True)
        assert_same_text(generate(trace.program, trace.data), oracle(trace).text)

`build`, `record`, `oracle` and `profgen` keep their results on disk, for every test and every run,
so use their defaults where you can. Never change those files: copy them to `tmp_path` first.
"""
from .cache import cached, digest
from .commands import (SANITIZED, WHOLE_CONTEXTS, account, assert_same_text, attempt, generate,
                       limited, packed, profmill, refusal, run, saved)
from .llvm import oracle, profdata, profgen
from .paths import PROFMILL, PROGRAMS, REPOSITORY
from .programs import AARCH64, FIXED_ADDRESS, LINES, PROBES, build, source_file
from .text_profile import parse_profile, total_samples
from .traces import record
