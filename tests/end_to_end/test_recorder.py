"""The other tests trust the recorder, so perf itself checks what it writes."""
import re

import pytest
from support import (AARCH64, LINES, PROBES, WHOLE_CONTEXTS, build, oracle, parse_profile, record,
                     run)

pytestmark = pytest.mark.release_only


def branches(text):
    return re.findall(r"0x[0-9a-f]+/0x[0-9a-f]+", text)


@pytest.mark.parametrize("flags", [LINES, LINES + AARCH64], ids=["x86-64", "aarch64"])
def test_perf_reads_the_branches_that_the_text_holds(flags):
    trace = record(build("calls.c", *flags))
    printed = run("perf", "script", "-f", "-F", "ip,brstack", "-i", trace.data).stdout
    assert len(branches(printed)) == 2000 * 32
    assert branches(printed) == branches(trace.script.read_text())


def test_call_chains_lead_back_to_main():
    trace = record(build("calls.c", *PROBES), stacks=True)
    text = oracle(trace, *WHOLE_CONTEXTS).text
    assert any(re.fullmatch(r"\[main:\d+ @ serve:\d+ @ tail_outer:\d+ @ tail_inner:\d+ @ leaf\]",
                            context) for context in parse_profile(text))


def test_exceptions_are_followed():
    trace = record(build("shapes.cpp", *LINES), stacks=True)
    text = oracle(trace, *WHOLE_CONTEXTS).text
    # A frame that a throw left on the shadow stack would put `measure` under itself.
    counts = [context.count("7measure") for context in parse_profile(text)]
    assert max(counts) == 1
