"""Code that llvm-profgen misreads, against what the recorded branches say."""
import re

from support import AARCH64, LINES, build, generate, parse_profile, record, run, source_file
from support.perf_data import Run

TWO_SECTIONS = """
    __attribute__((noinline, section(".low"))) long low(long value) {
        for (long left = value % 4; left; left--)
            value = value * 31 % 1009;
        return value;
    }
    int main(void) {
        for (volatile long i = 0;; i++)
            i += low(i) & 1;
    }
"""


def test_section_headers_out_of_address_order():
    source = source_file("sections.c", TWO_SECTIONS)
    script = source_file("low.lds", "SECTIONS { .low 0x100000 : { *(.low) } } INSERT AFTER .bss;")
    program = build(source, *LINES, "-static", "-nostdlib", "-T", script,
                    "-Wl,-e,main,--image-base=0x80000,-Ttext=0x300000")
    names = re.findall(r"\] (\.text|\.low) ", run("readelf", "-SW", program).stdout)
    assert names == [".text", ".low"]
    trace = record(program, samples=200)
    for path in trace.data, trace.script:
        profile = parse_profile(generate(program, path))
        calls = [callees["low"] for callees in profile["main"].targets.values()]
        entries = sum(target == 0x100000 for sample in Run.of(trace).samples
                      for _, target in sample.branches)
        assert calls == [profile["low"].head] == [entries] and profile["low"].total > entries > 0


NEWER_INSTRUCTIONS = """
    #define STARTS_WITH(name, instruction) __attribute__((naked, noinline)) void name(long *cell) \\
        { __asm__(instruction "\\nret"); }
    STARTS_WITH(lse, "ldadd x1, x2, [x0]")
    STARTS_WITH(rcpc, "ldapr x1, [x0]")
    STARTS_WITH(sve, "cntb x1")
    int main(void) {
        for (long cell = 0;;) {
            lse(&cell);
            rcpc(&cell);
            sve(&cell);
        }
    }
"""


def test_blocks_that_start_with_newer_aarch64_instructions():
    program = build(source_file("newer.c", NEWER_INSTRUCTIONS), *LINES, *AARCH64,
                    "-march=armv8.3-a+sve")
    profile = parse_profile(generate(program, record(program, samples=200).data))
    for name in "lse", "rcpc", "sve":
        # Two instructions of four bytes. A call that is a sample's newest branch starts no range.
        assert 0.8 * profile[name].head < profile[name].total / 8 <= profile[name].head > 0
