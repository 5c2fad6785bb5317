"""Which samples are the binary's: processes, mappings, identity and the kernel."""
import itertools
import shutil
from dataclasses import replace

import pytest
from support import (LINES, PROFMILL, PROGRAMS, assert_same_text, build, generate, oracle, record,
                     run, source_file)
from support.perf_data import PID, Exec, Exit, Fork, Mapping, Run, perf_file, script_text
from trace_cases import (account, assert_clean, assert_same_profile, attempt, recorded, refusal,
                         written)

FIXED = ("-no-pie", "-fno-pic")
FORMS = {"data": perf_file, "text": script_text,
         "text with pids": lambda records: script_text(records, True)}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
forms_with_pids = pytest.mark.parametrize("form", [FORMS["data"], FORMS["text with pids"]],
                                          ids=["data", "text"])


def halves(records):
    return replace(records, samples=records.samples[0::2]), replace(records,
                                                                    samples=records.samples[1::2])


def interleaved(first, second):
    pairs = itertools.zip_longest(first.samples, second.samples)
    return [*first.mappings, *second.mappings,
            *(sample for pair in pairs for sample in pair if sample)]


def stranger(*flags):
    """The records of another program."""
    return Run.of(record(build("calls.c", "-O0", *flags), samples=300)).moved(pid=99)


@every_form
def test_two_processes_at_different_addresses(tmp_path, form):
    trace, records = recorded(stacks=True)
    first, second = halves(records)
    second = second.moved(1 << 36, pid=77)
    assert_clean(trace, written(tmp_path, form(first.records + second.records)))
    path = written(tmp_path, form(interleaved(first, second)))
    assert_clean(trace, path)
    assert_same_profile(trace.program, path, written(tmp_path, perf_file(second.records), "second"),
                        "--pid=77")


@every_form
def test_a_forked_child_inherits_its_mappings(tmp_path, form):
    trace, records = recorded()
    parent, child = halves(records)
    child = child.moved(pid=77)
    library = Mapping(1 << 44, 4096, 0, "/lib/plugin.so", pid=77)
    assert_clean(trace,
                 written(tmp_path, form([*parent.records, Fork(77, PID), library, *child.samples])))


@forms_with_pids
def test_the_pid_of_a_child(tmp_path, form):
    trace, records = recorded()
    path = written(tmp_path,
                   form([*records.records, Fork(77, PID), *records.moved(pid=77).samples]))
    assert_clean(trace, path, "--pid=77")
    assert "--pid" in refusal(trace.program, path, "--pid=78")


def test_text_without_task_events(tmp_path):
    trace, records = recorded()
    parent, child = halves(records)
    library = Mapping(1 << 44, 4096, 0, "/lib/plugin.so", pid=77)
    other = stranger()
    content = [*parent.records, *other.samples, library, *child.moved(pid=77).samples]
    assert_clean(trace, written(tmp_path, script_text(content, True)))


@forms_with_pids
def test_exec_exit_and_a_pid_used_again(tmp_path, form):
    trace, records = recorded()
    first, second = halves(records)
    second = second.moved(4096)
    content = [Exec(PID), *first.records, Exec(PID), *records.samples[:50], Exit(PID),
               Exec(5), *second.moved(pid=5).mappings, Exec(6), Fork(PID, 5), *second.samples,
               Exit(PID),
               Fork(PID, 6), *second.samples[:50]]
    assert_clean(trace, written(tmp_path, form(content)))


def test_made_up_forks_and_new_threads_keep_the_mappings(tmp_path):
    trace, records = recorded()
    start = [replace(mapping, time=0) for mapping in records.mappings]
    threads = [replace(sample, tid=PID + 1) for sample in records.samples]
    assert_clean(trace, written(tmp_path, perf_file([*start, Fork(PID, 1, time=0),
                                                     Fork(PID, PID, PID + 1), *threads])))


@every_form
def test_a_file_mapped_over_the_binary(tmp_path, form):
    trace, records = recorded()
    first, second = halves(records)
    other = replace(records.mappings[0], path="/lib/other.so")
    assert_clean(trace,
                 written(tmp_path, form([*first.records, other, *first.samples, *second.records])))


@every_form
def test_one_process_that_maps_the_binary_twice(tmp_path, form):
    trace, records = recorded(stacks=True)
    first, second = halves(records)
    assert_clean(trace, written(tmp_path, form(interleaved(first, second.moved(1 << 36)))))


@every_form
def test_a_mapping_of_data_at_offset_zero(tmp_path, form):
    trace, records = recorded()
    data = replace(records.mappings[0], offset=0, protection=1)
    assert_clean(trace, written(tmp_path, form([*records.mappings, data, *records.samples])))


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,max-page-size=0x10000",),
                                   ("-Wl,-z,max-page-size=0x200000",)])
def test_pages_of_64_kib(tmp_path, flags):
    trace, records = recorded(*flags)
    program = records.mappings[0]
    before = program.offset % 0x10000
    wide = replace(program, start=program.start - before, offset=program.offset - before,
                   size=0x20000)
    assert_clean(trace, written(tmp_path, perf_file([wide, *records.records[1:]])))


@every_form
@pytest.mark.parametrize("layout", ["over", "after", "before", "alone"])
def test_code_in_huge_pages(tmp_path, form, layout):
    trace, records = recorded(*(FIXED if layout == "alone" else ()))
    program = records.mappings[0]
    cut = sorted(sample.address for sample in records.samples
                 if program.holds(sample.address))[400] - program.start
    head = replace(program, size=cut)
    tail = replace(program, start=program.start + cut, offset=program.offset + cut,
                   size=program.size - cut)
    copies = [replace(mapping, path="//anon", offset=mapping.start)
              for mapping in (program, head, tail)]
    mappings = {"over": [program, copies[0]], "after": [head, copies[2]],
                "before": [copies[1], tail],
                "alone": [copies[0]]}[layout]
    assert_clean(trace, written(tmp_path, form([*mappings, *records.records[1:]])))


def test_generated_code_where_the_binary_was(tmp_path):
    trace, records = recorded()
    anonymous = replace(records.mappings[0], path="//anon")
    assert_clean(trace, written(tmp_path, perf_file([*records.records, anonymous,
                                                     *stranger().moved(pid=PID).samples])))


@every_form
@pytest.mark.parametrize("slide", [0, 1 << 36])
def test_another_binary_of_the_same_name(tmp_path, form, slide):
    trace, records = recorded()
    other = stranger().renamed("/other/program").moved(slide)
    assert_clean(trace, written(tmp_path, form(interleaved(records, other))))


def test_a_copy_of_the_code_under_another_build_id(tmp_path):
    trace, records = recorded()
    other = records.renamed("/other/program").moved(pid=99)
    build_ids = [*records.build_ids, ("/other/program", b"another!")]
    assert_clean(trace,
                 written(tmp_path, perf_file(interleaved(records, other), build_ids=build_ids)))


def test_another_build_is_refused(tmp_path):
    trace, records = recorded()
    path = records.mappings[0].path
    data = written(tmp_path, perf_file(records.records, build_ids=[(path, b"another!")]))
    message = refusal(trace.program, data)
    assert b"another!".hex() in message and dict(records.build_ids)[path].hex() in message
    assert_clean(trace, data, "--ignore-build-id")


@pytest.mark.parametrize("same_path", [False, True])
def test_the_text_of_another_build_is_refused(tmp_path, same_path):
    trace, _ = recorded()
    other = stranger().renamed(str(trace.program) if same_path else "/srv/program")
    assert "another build" in refusal(trace.program, written(tmp_path, script_text(other.records)))


@pytest.mark.parametrize("style", ["sha1", "fast", "0x" + "ab" * 32])
def test_a_renamed_binary_is_found_by_build_id(tmp_path, style):
    trace, records = recorded(f"-Wl,--build-id={style}")
    notes = run("llvm-readelf-22", "-n", trace.program).stdout
    build_id = bytes.fromhex(notes.split("Build ID: ")[1].split()[0])[:20]
    records = records.renamed("/opt/renamed (deleted)")
    program = records.mappings[0]
    for known in build_id, build_id.ljust(20, b"\0"):
        assert_clean(trace, written(tmp_path,
                                    perf_file(records.records, build_ids=[(program.path, known)])))
    assert_clean(trace, written(tmp_path, perf_file([replace(program, build_id=build_id),
                                                     *records.records[1:]])))


@every_form
@pytest.mark.parametrize("path", ["/srv/program", "/my files/v 2/program (deleted)"])
def test_a_binary_without_build_id_is_found_by_name(tmp_path, form, path):
    trace, records = recorded("-Wl,--build-id=none")
    assert_clean(trace, written(tmp_path, form(records.renamed(path).records)))


def test_names_and_links(tmp_path):
    trace, records = recorded()
    shutil.copy(trace.program, tmp_path / "my lib.so.1.2")
    (tmp_path / "link.so.1").symlink_to("my lib.so.1.2")
    text = written(tmp_path, script_text(records.renamed("/usr/lib/my lib.so.1.2").records))
    assert_same_text(generate(tmp_path / "link.so.1", text), oracle(trace).text)
    message = refusal(trace.program, text)
    assert "/usr/lib/my lib.so.1.2" in message and "--mapped-as" in message
    assert_clean(trace, text, "--mapped-as=my lib.so.1.2")
    assert_clean(trace, text, "--mapped-as=/usr/lib/my lib.so.1.2")


def test_no_mmap_events(tmp_path):
    trace, records = recorded(*FIXED)
    for with_pids in False, True:
        result = attempt(trace.program, written(tmp_path, script_text(records.samples, with_pids)))
        assert result.stdout == oracle(trace).text and "no mmap event" in result.stderr
    assert "no mmap event" not in attempt(trace.program, trace.script).stderr
    assert "no mmap event" in refusal(trace.program, written(tmp_path, perf_file(records.samples)))
    trace, records = recorded()
    assert "--show-mmap-events" in refusal(trace.program,
                                           written(tmp_path, script_text(records.samples)))


def test_many_processes_and_mappings(tmp_path):
    trace, records = recorded()
    content = [Mapping((1 << 44) + (i << 12), 4096, 0, f"/jit/{i}.so", pid=1) for i in range(5000)]
    for i, sample in enumerate(records.samples):
        content += [Fork(i + 2, 1), records.mappings[0].moved(i << 21, pid=i + 2),
                    sample.moved(i << 21, pid=i + 2)]
    for form in FORMS.values():
        path = written(tmp_path, form(content))
        assert_clean(trace, path)
        assert account(trace.program, path)["read"] == 1000


KERNEL_SOURCE = (PROGRAMS / "calls.c").read_text().split("int main(")[0].replace("qsort(",
                                                                                 "(void)(") + """
__attribute__((section(".modinfo"), used)) const char license[] = "license=GPL";
void _text(void) { for (word sum = 0;;) sum += serve(sum); }
"""
KERNEL_BASE, USER_BASE, KASLR = 0xffffffff81000000, 0x400000, 0x1e00000


def freestanding(*flags, name="program"):
    """The same code at any address, so that a run in user space can stand for one in the kernel."""
    return build(source_file("kernel.c", KERNEL_SOURCE), *LINES, "-fPIE", "-fno-jump-tables",
                 "-nostdlib", "-static",
                 "-Wl,-e,_text", *flags, name=name)


def symbol_address(binary, name):
    return next(int(line.split()[0], 16) for line in run("llvm-nm-22", binary).stdout.splitlines()
                if line.endswith(f" {name}"))


def in_kernel(samples, slide):
    """Entered from user code and left for it again."""
    moved = [sample.moved(slide) for sample in samples]
    return [replace(sample, branches=((0x401000, 0x402000), *sample.branches)) for sample in moved]


@every_form
def test_the_kernel_under_kaslr(tmp_path, form):
    trace = record(freestanding(f"-Wl,--image-base={USER_BASE:#x}"), samples=300)
    kernel = freestanding(f"-Wl,--image-base={KERNEL_BASE:#x}", name="vmlinux")
    loaded = symbol_address(kernel, "_text") + KASLR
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
    slide = loaded + symbol_address(module, "leaf") - symbol_address(program, "leaf")
    content = [Mapping(loaded, 0x4000, 0, name, pid=-1), *in_kernel(Run.of(trace).samples, slide)]
    assert_same_text(generate(module, written(tmp_path, perf_file(content)), "--kernel"),
                     oracle(trace).text)
