"""profmill inspect."""
from dataclasses import replace

from support import profmill
from support.perf_data import PID, Exec, perf_file
from trace_cases import inspected, recorded, written


def test_samples_processes_and_files(tmp_path):
    _, records = recorded(stacks=True)
    child = replace(records, samples=records.samples[:10]).moved(pid=7)
    content = [Exec(7, 'a"\x1b'), *child.records, Exec(PID), *records.records]
    path = written(tmp_path, perf_file(content, build_ids=records.build_ids))
    found = inspected(path)
    samples = records.samples + child.samples
    assert found["samples"] == found["samples_with_call_chains"] == 1010
    assert found["events"] == ["raw 0x20c4"]
    assert found["branches"] == sum(len(sample.branches) for sample in samples)
    assert found["processes"] == [{"pid": 7, "name": 'a"\x1b', "samples": 10},
                                  {"pid": PID, "name": "program", "samples": 1000}]
    program = records.mappings[0]
    assert found["files"][0] == {
        "path": program.path, "build_id": dict(records.build_ids)[program.path].hex(),
        "samples": sum(program.holds(sample.address) for sample in samples)}
    text = profmill("inspect", path).stdout
    assert "samples       1010\n" in text and program.path in text and "\x1b" not in text


def test_a_trace_must_be_named():
    assert "profmill inspect --help" in profmill("inspect", status=2).stderr
