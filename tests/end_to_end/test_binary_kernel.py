"""Binaries as the kernel's build makes them: linked at the top of memory, and modules."""
import re

import pytest

from support import (AARCH64, LINES, PROBES, assert_same_text, build, generate, oracle, record,
                     run, source_file)
from support.binaries import function_symbols

KERNEL_TEXT = 0xffffffff81000000
MODULE_TEXT = 0xffffffffc0123000
USER_TEXT = 0x1000000

MODULE_PARTS = """
    __attribute__((section(".modinfo"), used)) static const char license[] = "license=GPL";
    __attribute__((section(".init.text"))) int start_module(int value) { return value * 5; }
"""


def moved_script(trace, start, end, target, mapping, path):
    """The trace as if the code from `start` to `end` had run at `target`, in the kernel."""
    def move(match):
        address = int(match[2], 16)
        return f"{match[1]}{address - start + target:x}" if start <= address < end else match[0]

    samples = re.sub(r"^PERF_RECORD.*\n", "", trace.script.read_text(), flags=re.M)
    path.write_text(f"PERF_RECORD_MMAP -1/0: [{target:#x}({end - start:#x}) @ {mapping}\n"
                    + re.sub(r"(\s|0x)([0-9a-f]{6,})\b", move, samples))
    return path


@pytest.mark.parametrize("flags, stacks", [(LINES, False), (PROBES, True)])
def test_a_kernel_at_a_random_address(flags, stacks, tmp_path):
    # The same code, linked once where it can run and once where a kernel is.
    code = build("calls.c", *flags, "-mcmodel=kernel", "-fno-pic", "-c", name="calls.o")

    def link(address, ending, *options):
        script = f"SECTIONS {{ .kernel {address:#x} : {{ _text = .; *calls.o(.text*) }} }} {ending}"
        return build(code, "-T", source_file("kernel.lds", script), *options, name="vmlinux")

    trace = record(link(USER_TEXT, "INSERT BEFORE .text;", "-no-pie"), stacks=stacks, samples=500)
    kernel = link(KERNEL_TEXT, "", "-nostdlib", "-static", "-Wl,--unresolved-symbols=ignore-all")
    size = int(re.search(r"\.kernel +(\d+)", run("size", "-A", kernel).stdout)[1])
    loaded = KERNEL_TEXT + 0x1a00000
    script = moved_script(trace, USER_TEXT, USER_TEXT + size, loaded,
                          f"{loaded:#x}]: x [kernel.kallsyms]_text", tmp_path / "script")
    assert_same_text(generate(kernel, script, "--kernel"), oracle(trace).text)


@pytest.mark.parametrize("flags, stacks", [
    (LINES, False),
    ((*LINES, *AARCH64, "-gdwarf-4", "-gz=zlib"), False),
    ((*LINES, "-ffunction-sections"), True),
    ((*PROBES, "-ffunction-sections"), True),
], ids=str)
def test_a_kernel_module(flags, stacks, tmp_path):
    objects = [build(source, *flags, "-c", name="part.o")
               for source in [source_file("module.c", MODULE_PARTS), "calls.c"]]
    module = build(objects, *flags, "-r", "-nostdlib", name="my-calls.ko")
    script = f"SECTIONS {{ .module {USER_TEXT:#x} : {{ *.ko(.text*) }} }} INSERT BEFORE .text;"
    program = build(module, *flags, "-no-pie", "-T", source_file("module.lds", script))
    size = int(re.search(r"\.module +(\d+)", run("llvm-size-22", "-A", program).stdout)[1])
    assert USER_TEXT < function_symbols(program)["main"] < USER_TEXT + size
    trace = record(program, stacks=stacks, samples=500)
    script = moved_script(trace, USER_TEXT, USER_TEXT + size, MODULE_TEXT, "0]: x [my_calls]",
                          tmp_path / "script")
    assert_same_text(generate(module, script), oracle(trace).text)
