"""perf script text, as perf prints it and as people save it."""
import re
from dataclasses import replace

import pytest
from support import (FIXED_ADDRESS, PROBES, WHOLE_CONTEXTS, account, assert_same_text, attempt,
                     build, generate, oracle, record, run)
from support.perf_data import PID, Fork, Run, perf_file, script_text
from trace_cases import (assert_clean, assert_same_profile, flat_and_chains, inspected, printed,
                         recorded, refused, written)

NO_DENSITY_WARNING = "--profile-density-threshold=0"


@flat_and_chains
@pytest.mark.parametrize("columns", [
    "ip,brstack", "pid,ip,brstack", "tid,ip,brstack", "+brstack", "ip,sym,brstack",
    "ip,dso,brstack", "comm,pid,tid,time,period,event,ip,sym,symoff,dso,brstack"])
def test_columns(tmp_path, stacks, columns):
    trace, _ = recorded(stacks=stacks)
    assert_clean(trace, written(tmp_path, printed(trace.data, "-F", columns)))


@flat_and_chains
@pytest.mark.parametrize("columns", ["ip,brstack", "ip,sym,brstack", "ip,dso,brstack", "+brstack"])
def test_perfs_text_of_a_program_at_a_fixed_address(stacks, columns, tmp_path):
    trace, _ = recorded(*FIXED_ADDRESS, stacks=stacks)
    text = printed(trace.data, "-F", columns)
    for line_end in "\n", "\r\n", "\n\n":
        result = attempt(trace.program, written(tmp_path, text.replace("\n", line_end)))
        assert_same_text(result.stdout, oracle(trace).text)
        assert "mmap" not in result.stderr


@pytest.mark.parametrize("columns", ["brstack", "pid,brstack", "comm,brstack", "period,brstack",
                                     "time,brstack"])
def test_columns_without_the_address(tmp_path, columns):
    trace, _ = recorded()
    assert_clean(trace, written(tmp_path, printed(trace.data, "-F", columns)))


@flat_and_chains
def test_headers_task_events_and_warnings(tmp_path, stacks):
    trace, _ = recorded(stacks=stacks)
    text = printed(trace.data, "-F", "+brstack", "--header", "--show-task-events",
                   "--show-round-events")
    warning = "Warning:\nProcessed 1000 events and lost 3 chunks!\n\nCheck IO/CPU overload!\n\n"
    result = attempt(trace.program, written(tmp_path, warning + text), NO_DENSITY_WARNING)
    assert result.stdout == oracle(trace).text
    assert result.stderr.count("warning") == 1 and "lost 3 chunks" in result.stderr


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "double spacing": lambda text: text.replace("\n", "\n\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.rstrip(),
    "trailing blanks removed": lambda text: re.sub(r" +\n", "\n", text),
    "trailing blanks added": lambda text: text.replace("\n", "  \n"),
    "tabs expanded": lambda text: text.expandtabs(),
    "upper case": lambda text: re.sub(r"(?<=0x)\w+", lambda digits: digits[0].upper(), text),
    "symbols": lambda text: re.sub(r"(?m)^(\t.*)$", r"\1 f<a, b>(int)+0x1f", text),
}


@flat_and_chains
@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_text_as_people_save_it(tmp_path, stacks, spell):
    trace, _ = recorded(stacks=stacks)
    result = attempt(trace.program, written(tmp_path, spell(trace.script.read_text())),
                     NO_DENSITY_WARNING)
    assert_same_text(result.stdout, oracle(trace).text)
    assert ("warning" in result.stderr) == (spell is SPELLINGS["no final newline"])


def test_text_from_a_pipe():
    trace, _ = recorded(stacks=True)
    assert_clean(trace, "-", input=trace.script.read_text())
    assert_clean(trace, "/dev/stdin", input=trace.script.read_text())


def test_utf_16_is_named(tmp_path):
    trace, _ = recorded()
    assert "UTF-16" in refused(trace.program,
                               written(tmp_path, trace.script.read_text().encode("utf-16")))


@flat_and_chains
def test_count_lines(tmp_path, stacks):
    trace, records = recorded(stacks=stacks)
    text = script_text(records.mappings) + "".join("3\n" + sample.text().lstrip("\n")
                                                   for sample in records.samples)
    path = written(tmp_path, text)
    assert_same_text(generate(trace.program, path), oracle(replace(trace, script=path)).text)
    assert account(trace.program, path)["read"] == 3000


@flat_and_chains
def test_a_count_line_before_a_blank_line_counts_for_nothing(stacks, tmp_path):
    trace, records = recorded(stacks=stacks)
    samples = "".join("3\n\n" + sample.text().lstrip("\n") for sample in records.samples)
    assert_clean(trace, written(tmp_path, script_text(records.mappings) + samples))


@pytest.mark.parametrize("frames", ["401234\n4012ab", "4012ab\n401234", "401234\n401250"])
def test_an_unindented_frame_is_not_taken_for_a_count(tmp_path, frames):
    trace, records = recorded(stacks=True)
    branches = records.samples[0].text().splitlines()[-1]
    mappings = script_text(records.mappings)
    message = refused(trace.program, written(tmp_path, f"{mappings}{frames}\n{branches}\n"))
    assert f"at line {len(mappings.splitlines()) + 2}," in message and "indentation" in message


def test_text_without_chains_needs_no_indentation(tmp_path):
    trace, _ = recorded()
    for columns in "ip,brstack", "brstack":
        text = re.sub(r"(?m)^[ \t]+", "", printed(trace.data, "-F", columns))
        assert_clean(trace, written(tmp_path, text))


@flat_and_chains
def test_wrapped_lines_are_not_taken_for_more_samples(tmp_path, stacks):
    trace, _ = recorded(stacks=stacks)
    wrapped = run("fold", "--spaces", "--width=400", trace.script).stdout
    assert "on one line" in refused(trace.program, written(tmp_path, wrapped))


def test_text_cut_within_a_branch(tmp_path):
    trace, records = recorded()
    last = records.samples[-1]
    whole = script_text([*records.records[:-1], replace(last, branches=last.branches[:10])])
    result = attempt(trace.program,
                     written(tmp_path, f"{whole[:-1]} {last.branches[10][0]:#x}/0x40"))
    assert result.stdout == generate(trace.program, written(tmp_path, whole))
    assert "cut short" in result.stderr


def test_text_cut_after_a_call_chain(tmp_path):
    trace, records = recorded(stacks=True)
    chain = "".join(records.samples[-1].text().splitlines(True)[:-1])
    result = attempt(trace.program, written(tmp_path, trace.script.read_text() + chain))
    assert result.stdout == oracle(trace).text and "cut short" in result.stderr


def test_a_damaged_line_is_named(tmp_path):
    trace, _ = recorded()
    lines = trace.script.read_text().splitlines(True)
    lines[900] = lines[900].replace("\n", " 0x12/0xzz/P/-/-/1\n")
    result = attempt(trace.program, written(tmp_path, "".join(lines)))
    assert result.stdout == oracle(trace).text and "line 901 is damaged" in result.stderr


@pytest.mark.parametrize("path", ["/my files/app (copy)/v 2", "/srv/0x1f/a)/b", "/x(/y"])
@pytest.mark.parametrize("gap", ["", " "], ids=["perf 6.1", "newer"])
def test_any_path_in_the_dso_column(tmp_path, path, gap):
    trace, records = recorded()
    samples = re.sub(r"0x\w+", lambda address: f"{address[0]}{gap}({path})",
                     script_text(records.samples))
    result = attempt(trace.program, written(tmp_path, script_text(records.mappings) + samples))
    assert result.stdout == oracle(trace).text and "warning" not in result.stderr


def test_the_longest_line_and_chain(tmp_path):
    trace, records = recorded(stacks=True)
    clean = trace.script.read_text()
    assert_clean(trace, written(tmp_path, clean + "#" * 2**24 + "\n"))
    message = refused(trace.program, written(tmp_path, clean + "#" * (2**24 + 1) + "\n"))
    assert f"line {len(clean.splitlines()) + 1} is longer than 16777216 bytes" in message
    first = records.samples[0]
    deepest = written(tmp_path, clean + replace(first, chain=(1,) * 65536).text())
    assert account(trace.program, deepest)["read"] == 1001
    for length in 65537, 10**6:
        path = written(tmp_path, clean + replace(first, chain=(1,) * length).text())
        assert "more than 65536 frames" in refused(trace.program, path, timeout=10)


@pytest.mark.parametrize("word", ["0x1( ", "0x1(a)/0x2( ", "0x1/0x2/ ", "1 ", "(", "PERF_RECORD_ "])
def test_a_line_of_millions_of_words_takes_no_quadratic_time(tmp_path, word):
    path = written(tmp_path, " 0x1/0x2/\n" + word * (2**22 // len(word)) + "\n")
    assert inspected(path, timeout=10)["branches"] >= 1


def test_text_without_branches(tmp_path):
    trace, _ = recorded()
    assert "brstack" in refused(trace.program, written(tmp_path, printed(trace.data)))


def test_threads_in_the_default_columns(tmp_path):
    trace, records = recorded()
    samples = [replace(sample, tid=PID + i % 3) for i, sample in enumerate(records.samples)]
    threads = [Fork(PID, PID, PID + 1), Fork(PID, PID, PID + 2)]
    data = written(tmp_path, perf_file([*records.mappings, *threads, *samples]), "data")
    path = written(tmp_path, printed(data, "-F", "+brstack"))
    assert_clean(trace, path)
    assert "-F +pid" in refused(trace.program, path, f"--pid={PID}")
    for options in ["-F", "+brstack,+pid"], ["-F", "+brstack", "--show-task-events"]:
        assert_clean(trace, written(tmp_path, printed(data, *options)), f"--pid={PID}")


def with_offsets(records):
    def offset(address):
        return next((address - m.start + m.offset for m in records.mappings if m.holds(address)),
                    address)

    return [*records.mappings, *(replace(sample, chain=tuple(map(offset, sample.chain)))
                                 for sample in records.samples)]


@pytest.mark.parametrize("flags", [(), FIXED_ADDRESS, ("-static",)], ids=["pie", "fixed", "static"])
def test_chains_of_file_offsets(tmp_path, flags):
    trace = record(build("shapes.cpp", *PROBES, *flags), stacks=True, samples=1000)
    path = written(tmp_path, script_text(with_offsets(Run.of(trace))))
    assert_same_text(generate(trace.program, path, *WHOLE_CONTEXTS),
                     generate(trace.program, trace.data, *WHOLE_CONTEXTS))


def test_an_offset_in_a_library_that_follows_a_call_in_the_binary(tmp_path):
    trace, records = recorded(stacks=True)
    program = records.mappings[0]
    listing = run("llvm-objdump-22", "-d", "--disassemble-symbols=never_called",
                  trace.program).stdout
    after_call = int(re.search(r"call.*<leaf>\n\s*(\w+):", listing)[1], 16)
    headers = run("llvm-readelf-22", "-lW", trace.program).stdout
    offset, address = (int(word, 16)
                       for word in re.search(r"LOAD +(\w+) (\w+).* R E", headers).groups())
    # The same number as an offset into libc, in place of the frame that called main.
    false_frame = after_call - address + offset
    samples = with_offsets(records)
    for i, sample in enumerate(records.samples, len(records.mappings)):
        inside = [j for j, frame in enumerate(sample.chain) if program.holds(frame)]
        if inside and inside[-1] > 1:
            samples[i] = replace(sample, chain=(*samples[i].chain[:inside[-1] + 1], false_frame))
    assert_same_profile(trace.program, written(tmp_path, script_text(samples)), trace.data)
