"""Indexed heap profiles, and merges of them and of YAML."""
import random
import struct

import pytest
from support import PROFMILL, assert_same_text, profdata, profmill, run
from support.heap import ALL_FIELDS, DEFAULT_FIELDS, llvm_show, parse_model, random_model, to_yaml

STACK = ((1, 2, 3, False),)
SAMPLES = "main:10:1\n 1: 10\n"
COUNTERS = ":ir\nmain\n1\n1\n5\n"


def write(path, model):
    path.write_text(model if isinstance(model, str) else to_yaml(model))
    return path


def one_site(**block):
    return {1: ({STACK: block}, {})}


def version_of(path):
    contents = path.read_bytes()
    return struct.unpack_from("<Q", contents, struct.unpack_from("<Q", contents, 40)[0])[0]


@pytest.mark.parametrize("version", [2, 3, 4])
@pytest.mark.parametrize("full", [False, True])
def test_each_tool_reads_what_the_other_writes(tmp_path, version, full):
    fields = ALL_FIELDS if full else DEFAULT_FIELDS
    model = random_model(random.Random(version), 70, fields, callees=version == 4)
    options = [f"--memprof-version={version}", *["--memprof-full-schema"] * full]
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    profmill("merge", write(tmp_path / "in", model), *options, "-o", ours)
    profdata("merge", tmp_path / "in", *options, "-o", theirs)
    assert version_of(ours) == version
    assert parse_model(llvm_show(ours)) == model
    assert_same_text(profmill("show", "--memory", ours).stdout, llvm_show(ours))
    printed = llvm_show(theirs)
    assert_same_text(profmill("show", "--memory", theirs).stdout, printed)

    # With the default options, back from the text and from the indexed file.
    for source in write(tmp_path / "printed", printed), theirs:
        profmill("merge", source, "-o", ours)
        assert parse_model(llvm_show(ours)) == model
    profmill("merge", tmp_path / "printed", *options, "-o", ours)
    assert llvm_show(ours).partition("\n---\n")[2] == printed.partition("\n---\n")[2]


def expected_sum(weighted_models):
    total = {}
    for weight, model in weighted_models:
        for guid, (allocations, calls) in model.items():
            known_allocations, known_calls = total.setdefault(guid, ({}, {}))
            for stack, callees in calls.items():
                known_calls[stack] = list(dict.fromkeys(known_calls.get(stack, []) + callees))
            for stack, block in allocations.items():
                known = known_allocations.setdefault(stack, {})
                for field, value in block.items():
                    if field.startswith(("Total", "Num", "AllocCount")):
                        known[field] = known.get(field, 0) + weight * value
                    else:
                        choose = min if field.startswith(("Min", "AllocTime")) else max
                        known[field] = choose(known.get(field, value), value)
    return total


def test_a_merge_keeps_every_record_of_every_input(tmp_path):
    generator = random.Random(7)
    guids = [generator.getrandbits(64) for _ in range(20)]
    models = [(1 + index // 5, random_model(generator, 12, ALL_FIELDS, index % 3 == 2, guids))
              for index in range(7)]
    inputs = []
    for index, (weight, model) in enumerate(models):
        path = write(tmp_path / f"in{index}", model)
        if index % 2:
            profdata("merge", path, f"--memprof-version={2 + index % 3}", "--memprof-full-schema",
                     "-o", tmp_path / "indexed")
            (tmp_path / "indexed").rename(path)
        inputs.append(f"--weighted-input={weight},{path}")
    outputs = {profmill("merge", *inputs, f"--threads={threads}", text=False).stdout
               for threads in (1, 2, 3, 8)}
    assert len(outputs) == 1
    (tmp_path / "out").write_bytes(outputs.pop())
    merged = parse_model(llvm_show(tmp_path / "out"))
    assert merged == expected_sum(models)
    assert sum(len(record[0]) for record in merged.values()) < sum(
        len(record[0]) for _, model in models for record in model.values())


def test_a_field_that_an_input_lacks_is_no_minimum(tmp_path):
    inputs = [write(tmp_path / "a", one_site(AllocCount=1)),
              write(tmp_path / "b", one_site(AllocCount=2, MinSize=8))]
    block = parse_model(profmill("merge", "--text", *inputs).stdout)[1][0][STACK]
    assert block == {**dict.fromkeys(DEFAULT_FIELDS, 0), "AllocCount": 3, "MinSize": 8}


def test_a_sum_stays_at_its_limit_with_a_warning(tmp_path):
    path = write(tmp_path / "a", one_site(AllocCount=2**32 - 2))
    result = profmill("merge", "--text", path, path)
    assert parse_model(result.stdout)[1][0][STACK]["AllocCount"] == 2**32 - 1
    assert "a sum of AllocCount is too large" in result.stderr


def test_data_accesses_add_up(tmp_path):
    def data(name, line, cold):
        return write(tmp_path / name, f"""DataAccessProfiles:
            SampledRecords: [ {{ Symbol: s, AccessCount: 5, Locations:
                [ {{ FileName: f, Line: 1 }}, {{ FileName: f, Line: {line} }} ] }} ]
            KnownColdSymbols: [ both, {cold} ]""")

    profmill("merge", data("a", 2, "x"), data("b", 3, "z"), "-o", tmp_path / "out")
    assert " ".join(llvm_show(tmp_path / "out").split()).endswith(
        "- Symbol: s AccessCount: 10 Locations: - FileName: f Line: 1 - FileName: f Line: 2 "
        "- FileName: f Line: 3 KnownColdSymbols: - both - x - z ...")


@pytest.mark.parametrize("model, option, name, default_version", [
    ({1: ({STACK: {"TotalSize": 1}}, {STACK: [5]})}, "--memprof-version=3", "CalleeGuids", 4),
    ("DataAccessProfiles: {KnownColdStrHashes: [1]}", "--memprof-version=2", "DataAccessProf", 4),
    (one_site(MaxSize=5), "--memprof-full-schema=false", "MaxSize", 3),
])
def test_nothing_is_lost_to_a_version_or_schema(tmp_path, model, option, name, default_version):
    indexed, refused = tmp_path / "indexed", tmp_path / "refused"
    profmill("merge", write(tmp_path / "in", model), "-o", indexed)
    assert version_of(indexed) == default_version
    assert name in llvm_show(indexed)
    for path in tmp_path / "in", indexed:
        message = profmill("merge", path, option, "-o", refused, status=1).stderr
        assert f"{path} has {name}" in message and f"{option} cannot hold" in message
        assert not refused.exists()


def test_other_kinds_of_profile_are_refused_by_name(tmp_path):
    heap, samples = write(tmp_path / "heap", one_site(TotalSize=1)), write(tmp_path / "s", SAMPLES)
    indexed, counters, both = tmp_path / "indexed", tmp_path / "counters", tmp_path / "both"
    profmill("merge", heap, "-o", indexed)
    profdata("merge", write(tmp_path / "c", COUNTERS), "-o", counters)
    profdata("merge", "--num-threads=1", heap, counters, "-o", both)
    for inputs, message in [([heap, samples], f"{samples}: this is a sample profile, not a MemP"),
                            ([samples, heap], f"{heap}: this is a MemProf heap profile, not a sam"),
                            ([samples, indexed], "MemProf profile, not a sample profile"),
                            ([counters], f"{counters}: this is an instrumentation profile"),
                            ([heap, both], f"{both}: this profile also has instrumentation count")]:
        assert message in profmill("merge", *inputs, "-o", tmp_path / "out", status=1).stderr
        assert not (tmp_path / "out").exists()
    assert "is a sample profile" in profmill("show", "--memory", samples, status=1).stderr


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_cut_file_is_refused_or_left_out(tmp_path, version):
    model = random_model(random.Random(3), 5)
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    profmill("merge", write(tmp_path / "in", model), f"--memprof-version={version}", "-o", whole)
    for size in 20, 560, whole.stat().st_size // 2, whole.stat().st_size - 24:
        cut.write_bytes(whole.read_bytes()[:size])
        assert f"{cut}: the indexed profile is damaged" in profmill("show", cut, status=1).stderr
    result = profmill("merge", "--text", "--failure-mode=all", cut, whole)
    assert parse_model(result.stdout) == model
    assert "the file is left out" in result.stderr


def test_under_llvm_profdatas_name_and_from_a_pipe(tmp_path):
    tool = tmp_path / "llvm-profdata"
    tool.symlink_to(PROFMILL.resolve())
    model = random_model(random.Random(4), 3)
    run(tool, "merge", "-", "-memprof-version", "4", "-o", tmp_path / "out", input=to_yaml(model))
    shown = run(tool, "show", "-memory", "--show-format=yaml", tmp_path / "out").stdout
    assert parse_model(shown) == model
    assert_same_text(shown, llvm_show(tmp_path / "out"))
