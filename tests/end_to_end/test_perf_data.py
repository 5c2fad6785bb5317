"""perf.data in every form that perf writes, and in those that accidents leave."""
import os
import random
import resource
import struct
import subprocess
from dataclasses import replace

import pytest
from support import (PROFMILL, account, assert_same_text, attempt, generate, limited, oracle,
                     packed, profmill, run)
from support import perf_data as perf
from support.perf_data import (ROUND, Event, Exec, perf_file, perf_pipe, raw_record, script_text,
                               words)
from trace_cases import (assert_clean, assert_same_profile, flat_and_chains, inspected, printed,
                         recorded, refused, written)

USUAL = Event().fields
EVERY_FIELD = (USUAL | perf.ADDR | perf.READ | perf.ID | perf.CPU | perf.STREAM_ID | perf.RAW
               | perf.REGISTERS)
UNKNOWN_RECORD = 200
CAP_MEMORY = limited(resource.RLIMIT_DATA, 200 << 20)


def with_rounds(records, every=50):
    return [item for i, record in enumerate(records)
            for item in ([record, ROUND] if i % every == 0 else [record])]


@flat_and_chains
@pytest.mark.parametrize("threads", [1, 2, 9])
def test_a_file_gives_the_profile_of_its_text(stacks, threads):
    trace, _ = recorded(stacks=stacks)
    assert_clean(trace, trace.data, f"--threads={threads}")


@pytest.mark.parametrize("event", [
    Event(EVERY_FIELD),
    Event(EVERY_FIELD | perf.IDENTIFIER, perf.ANY_BRANCH | perf.HARDWARE_INDEX,
          read_format=0b11111),
    Event(perf.IP | perf.CALLCHAIN | perf.BRANCHES),
    Event(has_sample_ids=False),
    Event(size=80),
    Event(size=200),
], ids=["every field", "groups", "no pid or time", "no sample ids", "old attribute",
        "future attribute"])
def test_sample_fields(tmp_path, event):
    trace, records = recorded(stacks=True)
    assert_clean(trace, written(tmp_path, perf_file(records.records, [event])))


@pytest.mark.parametrize("identifier", [perf.IDENTIFIER, perf.ID])
def test_events_with_different_layouts(tmp_path, identifier):
    trace, records = recorded()
    events = [Event(perf.IP | perf.TID | perf.TIME | identifier, id=30),
              Event(USUAL | identifier, id=10),
              Event(USUAL | perf.RAW | perf.READ | identifier, id=20)]
    samples = [replace(sample, event=1 + i % 2) for i, sample in enumerate(records.samples)]
    content = perf_file([*records.mappings, *records.samples[:7], *samples], events)
    # The ids of the first event are two, so that an id's place is not its event's.
    content = content.replace(words(104, 8), words(96, 16), 1)
    path = written(tmp_path, content)
    assert_clean(trace, path)
    assert account(trace.program, path)["read"] == 1007


def test_unknown_records_and_payloads_are_passed_over(tmp_path):
    trace, records = recorded()
    lookalike = perf.encode(records.samples[:400])
    simpleperf = struct.pack("<IHH", 32769, 1, 16) + lookalike[:65536 + 8]
    aux = raw_record(perf.AUX_TRACE, words(len(lookalike), 0, 0, 0, 0)) + lookalike
    throttle = raw_record(5, words(1, 2, 3))
    others = [raw_record(UNKNOWN_RECORD, bytes(60000)), aux, simpleperf, throttle]
    mixed = [*records.mappings, *records.samples[:300], *others, *records.samples[300:]]
    assert_clean(trace, written(tmp_path, perf_file(mixed)))


def test_pipe_mode(tmp_path):
    trace, records = recorded(stacks=True)
    content = perf_pipe(with_rounds(records.records))
    assert_clean(trace, written(tmp_path, content))
    assert generate(trace.program, "-", input=content, text=False).decode() == oracle(trace).text


def test_what_perf_inject_writes_to_a_pipe(tmp_path):
    trace, _ = recorded()
    assert_clean(trace, written(tmp_path, run("perf", "inject", "-f", "-i", trace.data, "-o", "-",
                                              text=False).stdout))


@pytest.mark.parametrize("kind", [perf.COMPRESSED, perf.COMPRESSED2])
@pytest.mark.parametrize("writer", [perf_file, perf_pipe])
def test_compressed_records(tmp_path, kind, writer):
    trace, records = recorded(stacks=True)
    pieces = perf.compressed_records(perf.encode(records.records), kind)
    assert_clean(trace, written(tmp_path, writer(with_rounds(pieces, 2))))


@pytest.mark.parametrize("tool", ["lz4", "zstd", "gzip"])
@pytest.mark.parametrize("form", ["data", "script"])
def test_compressed_files(tmp_path, tool, form):
    trace, _ = recorded(stacks=True)
    content = getattr(trace, form).read_bytes()
    assert_clean(trace,
                 written(tmp_path, packed(tool, content[:5000]) + packed(tool, content[5000:])))


@pytest.mark.parametrize("compress", [False, True])
def test_the_folder_of_perf_record_threads(tmp_path, compress):
    trace, records = recorded()
    records = records.renamed("/opt/renamed")
    all_records = perf.timed(records.records)
    count = len(records.mappings)
    parts = [with_rounds(all_records[count::2]), [], with_rounds(all_records[count + 1::2]),
             all_records[:count]]
    folder = tmp_path / "perf.data"
    folder.mkdir()
    written(folder, perf_file([ROUND], build_ids=records.build_ids, features=[perf.FEATURE_FOLDER]),
            "data")
    for i, part in enumerate(parts):
        data = perf.encode(part)
        written(folder, b"".join(perf.compressed_records(data)) if compress else data, f"data.{i}")
    assert_clean(trace, folder)
    assert_clean(trace, tmp_path)
    assert_clean(trace, folder / "data")


def test_a_stream_whose_build_ids_come_last(tmp_path):
    trace, records = recorded()
    records = records.renamed("/opt/renamed")
    content = perf_file(with_rounds(records.records), build_ids=records.build_ids)
    assert_clean(trace, written(tmp_path, packed("lz4", content)))
    other = [(path, bytes(reversed(id))) for path, id in records.build_ids]
    content = perf_file(with_rounds(records.records), build_ids=other)
    path = written(tmp_path, packed("lz4", content))
    assert other[0][1].hex() in refused(trace.program, path, "--mapped-as=renamed")


def test_more_than_memory_holds_waits_for_its_mapping(tmp_path):
    trace, records = recorded()
    repeats = 50
    all_records = perf.timed(records.records)
    count = len(records.mappings)
    content = perf_file([perf.encode(all_records[count:]) * repeats, *all_records[:count]])
    expected = generate(trace.program, f"--weighted-input={repeats},{trace.data}")
    assert_same_text(generate(trace.program, written(tmp_path, content)), expected)
    scratch = tmp_path / "scratch"
    stream = written(tmp_path, packed("lz4", content))
    assert "TMPDIR" in refused(trace.program, stream, env={"TMPDIR": str(scratch)})
    scratch.mkdir()
    assert_same_text(generate(trace.program, stream, env={"TMPDIR": str(scratch)}), expected)
    assert not list(scratch.iterdir())


def test_a_cut_file_gives_every_whole_record(tmp_path):
    trace, records = recorded()
    half = records.records[:len(records.mappings) + 500]
    size = len(perf_file(half, finished=False))
    expected = generate(trace.program, written(tmp_path, perf_file(half), "half"))
    for extra in 0, 3, 400:
        content = perf_file(records.records, build_ids=records.build_ids)[:size + extra]
        for form in content, packed("zstd", content):
            result = attempt(trace.program, written(tmp_path, form))
            assert result.stdout == expected and "cut short" in result.stderr


@pytest.mark.parametrize("end", [b"", bytes(4096), raw_record(perf.SAMPLE, bytes(800))[:100]],
                         ids=["whole", "zeros", "cut"])
def test_the_file_of_a_killed_recorder(tmp_path, end):
    trace, records = recorded()
    result = attempt(trace.program,
                     written(tmp_path, perf_file(records.records, finished=False) + end))
    assert result.stdout == oracle(trace).text and "did not finish" in result.stderr


@pytest.mark.parametrize("tool", ["lz4", "zstd", "gzip"])
def test_cut_and_damaged_compressed_files(tmp_path, tool):
    trace, _ = recorded()
    content = trace.data.read_bytes()
    whole, rest = packed(tool, content[:400000]), packed(tool, content[400000:])
    path = written(tmp_path, whole + rest[:12])
    plain = written(tmp_path, content[:400000], "plain")
    assert inspected(path)["samples"] == inspected(plain)["samples"] > 0
    assert "cut short" in attempt(trace.program, path).stderr
    path = written(tmp_path, whole + rest[:-3] + b"bad")
    assert f"damaged {tool}" in refused(trace.program, path)


def test_lost_samples_are_reported(tmp_path):
    trace, records = recorded()
    lost = [raw_record(perf.LOST, words(1, 30)), raw_record(perf.LOST, words(1, 12)),
            raw_record(perf.LOST_SAMPLES, words(42))]
    path = written(tmp_path, perf_file([*records.records, *lost]))
    assert "lost 42 samples" in attempt(trace.program, path).stderr


@flat_and_chains
@pytest.mark.parametrize("form", [perf_file, script_text], ids=["data", "text"])
def test_samples_with_one_branch_or_none_at_the_start(stacks, form, tmp_path):
    trace, records = recorded(stacks=stacks)
    raw = "--skip-symbolization"
    inner = records.samples[500:]
    single = [replace(sample, branches=sample.branches[:1]) for sample in inner]
    empty = [replace(sample, branches=()) for sample in inner]
    # llvm-profgen takes the short samples anywhere but at the start.
    at_the_end = written(tmp_path, script_text([*records.records, *single]), "script")
    expected = replace(trace, script=at_the_end)
    assert oracle(expected, raw).text != oracle(trace, raw).text
    for first, second in (empty, single), (single, empty):
        path = written(tmp_path, form([*records.mappings, *first, *second, *records.samples]))
        for options in [], [raw]:
            assert_same_text(generate(trace.program, path, *options),
                             oracle(expected, *options).text)
        assert account(trace.program, path)["dropped"]["no_branches"] == len(empty)


@pytest.mark.parametrize("options", [[], ["-z"], ["-g"], ["--threads"], ["--threads", "-z"],
                                     ["-e", "task-clock:u", "--buildid-mmap"]], ids=" ".join)
def test_what_perf_records_here(tmp_path, options):
    trace, _ = recorded()
    path = tmp_path / "perf.data"
    run("perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 10000, *options, "-o",
        path, "--", "awk", "BEGIN { while (i < 500000) i++ }")
    pids = run("perf", "script", "-i", path, "-F", "pid").stdout.split()
    assert inspected(path)["processes"] == [
        {"pid": int(pids[0]), "name": "awk", "samples": len(pids)}]
    assert "perf record -b" in refused(trace.program, path)


def test_short_and_damaged_samples_are_accounted_for(tmp_path):
    trace, records = recorded()
    first = records.samples[-1]
    overlong = raw_record(perf.SAMPLE, words(first.address, perf.PID, 2 * 10**9, 1, 0, 2**61))
    path = written(tmp_path, perf_file([replace(first, branches=()), *records.records, overlong]))
    assert_clean(trace, path)
    assert account(trace.program, path)["read"] == 1002


@pytest.mark.parametrize("events, features, words_expected", [
    ([Event(perf.IP | perf.TID | perf.TIME)], [], ["perf record -b", "--use-lbr=false"]),
    ([Event(branch_filter=perf.CALL_STACK)], [], ["LBR call-stack", "--call-graph fp"]),
    ([Event(branch_filter=perf.ANY_CALL)], [], ["filter", "perf record -b"]),
    ([Event(perf.IP | perf.TID | perf.TIME)], [perf.FEATURE_AUX_TRACE],
     ["Intel PT", "perf inject --itrace"]),
])
def test_other_recordings_are_refused_by_name(tmp_path, events, features, words_expected):
    trace, records = recorded()
    for content in records.records[:20], records.mappings:
        message = refused(trace.program,
                          written(tmp_path, perf_file(content, events, features=features)))
        assert all(expected in message for expected in words_expected)


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"),
    (b"2ELIFREP" + bytes(200), "big-endian"),
    (b"PERFILE2" + words(104), "cut short"),
    (b"PERFILE2" + words(104, 144, 104, 2**60, 2**40, 8) + bytes(48), "damaged header"),
    (perf_pipe([raw_record(perf.SAMPLE, bytes(64))], []), "before it describes any event"),
    (perf_file([ROUND, struct.pack("<IHH", perf.SAMPLE, 0, 4)]), "at offset 264"),
    (perf_file([raw_record(perf.COMPRESSED, b"not zstd")]), "damaged zstd"),
    (perf_file([Exec(1)]), "no samples"),
    (b"\x7fELF" + bytes(100), "ELF"),
    (b"\xfd7zXZ\0", "xz -dc"),
    (b"Dear reader,\nthis is no trace.\n", "perf script"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_no_trace(tmp_path, content, cause):
    assert cause in refused(recorded()[0].program, written(tmp_path, content))


def test_the_kind_comes_from_the_content():
    trace, _ = recorded()
    assert_clean(trace, f"--perfdata={trace.script}")
    assert_clean(trace, f"--perfscript={trace.data}")


def test_a_trace_that_shrinks(tmp_path):
    trace, records = recorded()
    folder = tmp_path / "perf.data"
    folder.mkdir()
    written(folder, perf_file(records.mappings, features=[perf.FEATURE_FOLDER]), "data")
    part = written(folder, perf.encode(records.records), "data.0")
    # Opening a named pipe waits for its writer, which gives the moment between opening a file and
    # reading it.
    os.mkfifo(folder / "data.1")
    command = [PROFMILL, "generate", "--binary", trace.program, "-o", tmp_path / "out", folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with open(folder / "data.1", "wb"):
            os.truncate(part, 5000)
        assert "data.0: the file shrank" in process.communicate()[1]
    assert process.returncode == 1 and not (tmp_path / "out").exists()


@pytest.mark.release_only
def test_limits_are_refused_in_little_memory(tmp_path):
    def message_for(content):
        return profmill("inspect", "--threads=2", written(tmp_path, content), preexec_fn=CAP_MEMORY,
                        status=1, timeout=10).stderr

    start, event = perf_pipe([], []), perf_pipe([])[16:]
    assert len(inspected(written(tmp_path, start + event * 65536))["events"]) == 65536
    assert "more than 65536 events" in message_for(start + event * 65537)
    assert "268435456 is the limit" in message_for(
        b"PERFILE2" + words(104, 144, 104, 144, 2**28 + 8, 8) + bytes(200))
    assert "--long=31" in message_for(packed("zstd", start, "--long=30"))
    assert "more than 65536 frames" in message_for(packed("zstd", b"\t1\n" * 2**20) * 4000)


@pytest.mark.release_only
def test_a_stream_needs_no_memory_for_its_size(tmp_path):
    filler = packed("zstd", raw_record(UNKNOWN_RECORD, bytes(65000)) * 200)
    path = written(tmp_path, perf_pipe([raw_record(perf.COMPRESSED, filler)] * 30))
    result = profmill("inspect", "--threads=2", path, preexec_fn=CAP_MEMORY)
    assert "samples       0" in result.stdout
    path = written(tmp_path, packed("zstd", b"x" * 2**20) * 4000)
    result = profmill("inspect", "--threads=2", path, preexec_fn=CAP_MEMORY, status=1, timeout=10)
    assert "line 1 is longer than" in result.stderr


def test_any_order_within_the_rounds_gives_one_profile(tmp_path):
    trace, records = recorded()
    lives = []
    for i in range(10):
        life = replace(records, samples=records.samples[100 * i:100 * i + 100]).moved(i << 12)
        lives += [Exec(perf.PID), *life.records]
    lives = perf.timed(lives)
    chance = random.Random(1)
    delayed = sorted((i // 40 + chance.randrange(3), chance.random(), record)
                     for i, record in enumerate(lives))
    shuffled = []
    for (round_, _, record), (next_round, _, _) in zip(delayed, delayed[1:] + delayed[-1:]):
        shuffled += [record] + [ROUND] * (next_round - round_)
    assert_clean(trace, written(tmp_path, perf_file(shuffled)))
    assert_clean(trace, written(tmp_path, perf_file(lives[::-1])))


def test_address_samples_from_every_form(tmp_path):
    trace, records = recorded(stacks=True)
    expected = generate(trace.program, trace.data, "--use-lbr=false")
    assert "\nleaf:" in "\n" + expected
    bare = [*records.mappings,
            *(replace(sample, branches=(), chain=()) for sample in records.samples)]
    data = written(tmp_path, perf_file(bare, [Event(perf.IP | perf.TID | perf.TIME)]), "data")
    forms = [data, trace.script]
    printings = [(data, "ip"), (data, "pid,ip,sym,dso"), (trace.data, "ip,dso")]
    for i, (source, columns) in enumerate(printings):
        forms.append(written(tmp_path, printed(source, "-F", columns), f"text{i}"))
    for path in forms:
        assert_same_text(generate(trace.program, path, "--use-lbr=false"), expected)


def test_show_mmap_events_prints_the_lines_of_llvm_profgen(tmp_path):
    trace, _ = recorded()
    expected = oracle(trace, "--show-mmap-events").stdout
    assert "Mmap: Binary" in expected
    for path in trace.data, trace.script:
        command = ["generate", "--binary", trace.program, "-o", tmp_path / "out",
                   "--show-mmap-events", path]
        assert profmill(*command).stdout == expected


def test_two_inputs_add_up(tmp_path):
    trace, records = recorded()
    twice = written(tmp_path, perf_file(records.records + records.samples))
    assert_same_profile(trace.program, f"--perfscript={trace.script}", twice,
                        f"--perfscript={trace.script}")
