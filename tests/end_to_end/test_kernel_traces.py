"""Finding the kernel and its modules in a trace."""
from dataclasses import replace

import pytest
from support import (LINES, PROFMILL, PROGRAMS, assert_same_text, build, generate, oracle, record,
                     run, source_file)
from support.binaries import function_symbols
from support.perf_data import Mapping, Run, perf_file
from trace_cases import every_form, written

WITHOUT_MAIN = (PROGRAMS / "calls.c").read_text().split("int main(")[0]
KERNEL_SOURCE = WITHOUT_MAIN.replace("qsort(", "(void)(") + """
__attribute__((section(".modinfo"), used)) const char license[] = "license=GPL";
void _text(void) { for (word sum = 0;;) sum += serve(sum); }
"""
KERNEL_BASE, USER_BASE, KASLR = 0xffffffff81000000, 0x400000, 0x1e00000


def freestanding(*flags, name="program"):
    """The same code at any address, so that a run in user space can stand for one in the kernel."""
    return build(source_file("kernel.c", KERNEL_SOURCE), *LINES, "-fPIE", "-fno-jump-tables",
                 "-nostdlib", "-static", "-Wl,-e,_text", *flags, name=name)


def in_kernel(samples, slide):
    """Entered from user code and left for it again."""
    moved = [sample.moved(slide) for sample in samples]
    return [replace(sample, branches=((0x401000, 0x402000), *sample.branches)) for sample in moved]


@every_form
def test_the_kernel_under_kaslr(tmp_path, form):
    trace = record(freestanding(f"-Wl,--image-base={USER_BASE:#x}"), samples=300)
    kernel = freestanding(f"-Wl,--image-base={KERNEL_BASE:#x}", name="vmlinux")
    loaded = function_symbols(kernel)["_text"] + KASLR
    mapping = Mapping(loaded, 1 << 28, loaded, "[kernel.kallsyms]_text", pid=-1)
    samples = in_kernel(Run.of(trace).samples, KERNEL_BASE - USER_BASE + KASLR)
    path = written(tmp_path, form([mapping, *samples]))
    assert_same_text(generate(kernel, path, "--kernel"), oracle(trace).text)
    assert_same_text(generate(kernel, path), oracle(trace).text)
    run(PROFMILL.parent / "drop-in/llvm-profgen", "--kernel", f"--binary={kernel}",
        f"--perfdata={path}", "-o", "kernel.afdo", cwd=tmp_path)
    expected = oracle(trace, format="extbinary").path
    assert (tmp_path / "kernel.afdo").read_bytes() == expected.read_bytes()


@pytest.mark.parametrize("name", ["/lib/modules/6.1/kernel/my-driver.ko.xz", "[my_driver]"])
def test_a_kernel_module(tmp_path, name):
    program = freestanding(f"-Wl,--image-base={USER_BASE:#x}")
    trace = record(program, samples=300)
    module = freestanding("-c", "-w", name="my-driver.ko")
    loaded = 0xffffffffc0400000
    slide = loaded + function_symbols(module)["leaf"] - function_symbols(program)["leaf"]
    content = [Mapping(loaded, 0x4000, 0, name, pid=-1), *in_kernel(Run.of(trace).samples, slide)]
    assert_same_text(generate(module, written(tmp_path, perf_file(content)), "--kernel"),
                     oracle(trace).text)
