"""Which samples are the binary's: processes, mappings and identity."""
import itertools
import shutil
from dataclasses import replace

import pytest
from support import (FIXED_ADDRESS, LINES, PROGRAMS, account, assert_same_text, attempt, build,
                     generate, oracle, record, run, source_file)
from support.binaries import build_id
from support.perf_data import PID, Exec, Exit, Fork, Mapping, Run, perf_file, script_text
from trace_cases import (FORMS, assert_clean, assert_same_profile, every_form, recorded, refused,
                         written)

forms_with_pids = pytest.mark.parametrize("form", [FORMS["data"], FORMS["text with pids"]],
                                          ids=["data", "text"])


def halves(records):
    return [replace(records, samples=records.samples[start::2]) for start in (0, 1)]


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
    assert "--pid" in refused(trace.program, path, "--pid=78")


def test_text_without_task_events(tmp_path):
    trace, records = recorded()
    parent, child = halves(records)
    library = Mapping(1 << 44, 4096, 0, "/lib/plugin.so", pid=77)
    other = stranger()
    content = [*parent.records, *other.samples, library, *child.moved(pid=77).samples]
    assert_clean(trace, written(tmp_path, script_text(content, with_pid=True)))


@forms_with_pids
def test_exec_exit_and_a_pid_used_again(tmp_path, form):
    trace, records = recorded()
    first, second = halves(records)
    second = second.moved(4096)
    content = [Exec(PID), *first.records, Exec(PID), *records.samples[:50], Exit(PID),
               Exec(5), *second.moved(pid=5).mappings, Exec(6), Fork(PID, 5), *second.samples,
               Exit(PID), Fork(PID, 6), *second.samples[:50]]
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
    trace, records = recorded(*(FIXED_ADDRESS if layout == "alone" else ()))
    program = records.mappings[0]
    cut = sorted(sample.address for sample in records.samples
                 if program.holds(sample.address))[400] - program.start
    head = replace(program, size=cut)
    tail = replace(program, start=program.start + cut, offset=program.offset + cut,
                   size=program.size - cut)
    copies = [replace(mapping, path="//anon", offset=mapping.start)
              for mapping in (program, head, tail)]
    mappings = {"over": [program, copies[0]], "after": [head, copies[2]],
                "before": [copies[1], tail], "alone": [copies[0]]}[layout]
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
    message = refused(trace.program, data)
    assert b"another!".hex() in message and dict(records.build_ids)[path].hex() in message
    assert_clean(trace, data, "--ignore-build-id")


def test_a_rebuild_with_the_same_code_on_other_lines_is_refused():
    trace, _ = recorded()
    moved = source_file("calls.c", (PROGRAMS / "calls.c").read_text().replace("{\n", "{\n\n"))
    rebuilt = build(moved, *LINES)
    code = [run("objcopy", "-Obinary", "-j.text", path, "/dev/stdout", text=False).stdout
            for path in (trace.program, rebuilt)]
    assert code[0] == code[1] != b""
    message = refused(rebuilt, trace.data)
    assert build_id(rebuilt) in message and build_id(trace.program) in message
    assert_same_text(generate(rebuilt, trace.data, "--ignore-build-id"),
                     oracle(trace, binary=rebuilt).text)


@pytest.mark.parametrize("same_path", [False, True])
def test_the_text_of_another_build_is_refused(tmp_path, same_path):
    trace, _ = recorded()
    other = stranger().renamed(str(trace.program) if same_path else "/srv/program")
    assert "another build" in refused(trace.program, written(tmp_path, script_text(other.records)))


@pytest.mark.parametrize("style", ["sha1", "fast", "0x" + "ab" * 32])
def test_a_renamed_binary_is_found_by_build_id(tmp_path, style):
    trace, records = recorded(f"-Wl,--build-id={style}")
    recorded_id = bytes.fromhex(build_id(trace.program))[:20]
    records = records.renamed("/opt/renamed (deleted)")
    program = records.mappings[0]
    for known in recorded_id, recorded_id.ljust(20, b"\0"):
        assert_clean(trace, written(tmp_path,
                                    perf_file(records.records, build_ids=[(program.path, known)])))
    assert_clean(trace, written(tmp_path, perf_file([replace(program, build_id=recorded_id),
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
    message = refused(trace.program, text)
    assert "/usr/lib/my lib.so.1.2" in message and "--mapped-as" in message
    assert_clean(trace, text, "--mapped-as=my lib.so.1.2")
    assert_clean(trace, text, "--mapped-as=/usr/lib/my lib.so.1.2")


def test_no_mmap_events(tmp_path):
    trace, records = recorded(*FIXED_ADDRESS)
    for with_pids in False, True:
        result = attempt(trace.program, written(tmp_path, script_text(records.samples, with_pids)))
        assert result.stdout == oracle(trace).text and "no mmap event" in result.stderr
    assert "no mmap event" not in attempt(trace.program, trace.script).stderr
    assert "no mmap event" in refused(trace.program, written(tmp_path, perf_file(records.samples)))
    trace, records = recorded()
    assert "--show-mmap-events" in refused(trace.program,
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
