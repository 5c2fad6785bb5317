"""`profmill merge`: adding up, reshaping, and fitting a size."""
import re

import pytest
from support import PROFMILL, assert_same_text, parse_profile, profmill, run, saved, total_samples
from support.extbinary import (SYMBOLS, llvm_merged, llvm_text, merge_error, merged, merged_text,
                               section_of)
from support.random_profiles import KINDS, write_large_profile, write_profile

LARGEST = 2**64 - 1


@pytest.mark.parametrize("kind", KINDS)
def test_sums_equal_llvm_profdatas(kind, tmp_path):
    first, *others = (write_profile(tmp_path, kind, seed) for seed in range(6))
    binaries = [saved(path.with_suffix(".prof"), merged(path)) for path in others]
    listing = saved(tmp_path / "list", f"# inputs\n{binaries[2]}\n7,{binaries[3]}\n")
    inputs = [first, binaries[0], binaries[4], f"--weighted-input=3,{binaries[1]}", "-f", listing]
    expected = llvm_text(*inputs)
    for threads in 1, 2, 7:
        assert_same_text(merged_text("--sample", *inputs, f"--threads={threads}"), expected)


def test_a_folder_is_its_files(tmp_path):
    (tmp_path / "week").mkdir()
    days = [write_profile(tmp_path / "week", "nested", seed) for seed in range(3)]
    assert merged(tmp_path / "week") == llvm_merged(tmp_path, *days)


def test_symbol_lists_are_joined(tmp_path):
    inputs = [saved(tmp_path / f"{index}.prof",
                    merged(write_profile(tmp_path, "flat", index), "--prof-sym-list",
                           saved(tmp_path / "list", names)))
              for index, names in enumerate(["b\nc\n", "a\nc\n"])]
    assert section_of(merged(*inputs), SYMBOLS).data == b"a\0b\0c\0"
    assert merged(*inputs) == llvm_merged(tmp_path, *inputs)


@pytest.mark.parametrize("kind", ["preinlined", "probe-contexts"])
def test_many_tiny_inputs_add_up_in_order(kind, tmp_path):
    inputs = [write_profile(tmp_path, kind, seed, functions=1) for seed in range(300)]
    expected = merged(*inputs, "--text", "--threads=1")
    assert merged(*inputs, "--text", "--threads=3") == expected
    assert total_samples(expected.decode()) == sum(total_samples(path.read_text())
                                                   for path in inputs)


def test_counts_saturate_with_a_warning(tmp_path):
    source = saved(tmp_path / "huge.txt", f"f:{LARGEST}:1\n 1: {LARGEST - 1} g:2\n")
    for inputs in [source, source], [f"--weighted-input=2,{source}"]:
        result = profmill("merge", "--text", *inputs)
        assert result.stdout == f"f:{LARGEST}:2\n 1: {LARGEST} g:4\n"
        assert "huge.txt: some counts passed" in result.stderr


def test_other_checksums_are_left_out_with_a_warning(tmp_path):
    old = saved(tmp_path / "old", "f:1:1\n 1: 1\n !CFGChecksum: 1\n")
    new = saved(tmp_path / "new", "f:5:1\n 1: 5\n !CFGChecksum: 2\ng:2:1\n !CFGChecksum: 3\n")
    result = profmill("merge", "--text", old, new, old)
    assert result.stdout == llvm_text(old, new, old)
    assert "new: functions whose checksums differ" in result.stderr


@pytest.mark.parametrize("kind", ["vtables", "contexts"])
def test_named_and_hashed_profiles_add_up_by_hash(kind, tmp_path):
    named = [write_profile(tmp_path, kind, seed) for seed in range(2)]
    hashed = [saved(path.with_suffix(".md5"), merged(path, "--use-md5")) for path in named]
    for threads in "--threads=1", "--threads=2":
        assert merged(named[0], hashed[1], threads) == merged(*hashed)
        assert merged(hashed[0], named[1], threads) == merged(*hashed)


@pytest.mark.parametrize("kinds, cause", [
    (("flat", "probes"), "a probe-based profile cannot be added to a line-based one"),
    (("contexts", "flat"), "a profile without contexts cannot be added to one with"),
])
def test_kinds_that_cannot_be_added_are_refused(kinds, cause, tmp_path):
    inputs = [write_profile(tmp_path, kind) for kind in kinds]
    for threads in "--threads=1", "--threads=2":
        assert f"{inputs[1]}: {cause}" in merge_error(*inputs, threads, "--failure-mode=warn")


def test_an_empty_profile_is_no_result_but_goes_with_any_kind(tmp_path):
    nothing = write_profile(tmp_path, "flat"), "--function=^$"
    assert "every function is filtered out" in merge_error(*nothing)
    empty = saved(tmp_path / "empty", merged(*nothing, "--failure-mode=warn"))
    assert empty.read_bytes() == llvm_merged(tmp_path, *nothing)
    assert "no input holds a function" in merge_error(empty)
    source = write_profile(tmp_path, "probe-contexts")
    assert merged(empty, source, empty) == merged(source)


def test_failure_modes(tmp_path):
    good = write_profile(tmp_path, "flat")
    bad = saved(tmp_path / "bad", good.read_text() + " oops\n")
    assert "bad: line " in merge_error(good, bad)
    assert "absent" in merge_error(tmp_path / "absent", good)
    for mode in "--failure-mode=all", "--failure-mode=warn":
        result = profmill("merge", "--text", mode, bad, good, tmp_path / "absent")
        assert result.stdout == merged_text(good)
        assert result.stderr.count("the file is left out") == 2
    assert "no input could be read" in merge_error("--failure-mode=all", bad, bad)
    assert "no input" in merge_error(status=2)


@pytest.mark.parametrize("kind, options", [
    ("nested", ["--function=^fo+$"]),
    ("nested", ["--function=g", "--no-function=g1|g2"]),
    ("contexts", ["--function=main:1 @ f"]),
    ("contexts", ["--no-function=^(main|f)(:1 @ [a-z]+)?$"]),
])
def test_filters_equal_llvm_profdatas(kind, options, tmp_path):
    source = write_profile(tmp_path, kind, functions=200)
    text = merged_text(source, *options)
    assert_same_text(text, llvm_text(source, *options))
    assert 0 < len(text) < len(merged_text(source))


@pytest.mark.parametrize("kind, options", [
    ("contexts", ["--convert-sample-profile-layout=flat"]),
    ("probes", ["--convert-sample-profile-layout=flat"]),
    ("contexts", ["--convert-sample-profile-layout=nest"]),
    ("contexts", ["--convert-sample-profile-layout=nest", "--generate-merged-base-profiles"]),
    ("contexts", ["--sample-trim-cold-context"]),
    ("contexts", ["--sample-merge-cold-context", "--profile-summary-cutoff-cold=900000"]),
    ("contexts", ["--sample-merge-cold-context", "--sample-trim-cold-context",
                  "--sample-frame-depth-for-cold-context=2", "--profile-summary-cold-count=20000"]),
])
def test_reshaping_equals_llvm_profdatas(kind, options, tmp_path):
    inputs = [write_profile(tmp_path, kind, seed, functions=100) for seed in range(2)]
    text = merged_text(*inputs, *options)
    assert_same_text(text, llvm_text(*inputs, *options))
    assert text != merged_text(*inputs)


def test_filters_find_hashed_names_and_refuse_bad_patterns(tmp_path):
    source = saved(tmp_path / "md5", merged("-", "--use-md5", input=b"main:2:1\nf:1:1\n"))
    assert merged_text(source, "--function=main") == "15822663052811949562:2:1\n"
    assert "no regular expression" in merge_error(source, "--function=(", status=2)


@pytest.mark.parametrize("kind, option", [("nested", "--extbinary"), ("nested", "--text"),
                                          ("contexts", "--compress-all-sections")])
def test_the_size_limit_keeps_the_hottest_that_fit(kind, option, tmp_path):
    source, output = write_large_profile(tmp_path, kind), tmp_path / "fitted"
    whole = merged_text(source)
    limit = len(merged(source, option)) // 3
    result = profmill("merge", source, option, f"--output-size-limit={limit}", "-o", output)
    assert 0.95 * limit <= output.stat().st_size <= limit
    kept = llvm_text(output)
    assert whole.startswith(kept) and len(parse_profile(kept)) > 1
    share = 100 * total_samples(kept) / total_samples(whole)
    assert f"{share:.2f}% of the counts are left" in result.stderr


def function_text(name, total, lines):
    return f"{name}:{total}:0\n" + "".join(f" {line}: 1\n" for line in range(lines))


@pytest.mark.parametrize("option", ["--text", "--extbinary"])
@pytest.mark.parametrize("title", ["{}", "[main:1 @ {}]"])
@pytest.mark.parametrize("large", [[0], [10, 11, 14], range(10, 1200)])
def test_colder_functions_fill_the_room_of_one_that_is_too_large(large, title, option, tmp_path):
    names = [title.format(f"f{index}") for index in range(1400)]
    source = saved(tmp_path / "text", "".join(
        function_text(name, 9000 - index, 400 if index in large else 2)
        for index, name in enumerate(names)))
    output = tmp_path / "fitted"
    result = profmill("merge", source, option, "--output-size-limit=1500", "-o", output)
    assert 0.95 * 1500 <= output.stat().st_size <= 1500
    kept = llvm_text(output)
    small = [name for index, name in enumerate(names) if index not in large]
    assert list(parse_profile(kept)) == small[:len(parse_profile(kept))]
    assert f"{len(large)} that did not fit, the hottest of which is f{large[0]}\n" in result.stderr
    share = 100 * total_samples(kept) / total_samples(source.read_text())
    assert f"{share:.2f}% of the counts are left" in result.stderr


def test_symbols_do_not_call_a_dropped_function_cold(tmp_path):
    source = saved(tmp_path / "text", function_text("large", 9, 900) + function_text("small", 1, 1))
    file = merged(source, "--prof-sym-list", saved(tmp_path / "list", "large\nsmall\n"),
                  "--output-size-limit=1000")
    assert file == merged(source, "--function=small")


def test_the_size_limit_drops_symbols_before_samples(tmp_path):
    source = write_profile(tmp_path, "flat")
    symbols = saved(tmp_path / "list", "".join(f"cold{index}\n" for index in range(2000)))
    limit = len(merged(source)) + 5000
    file = merged(source, "--prof-sym-list", symbols, f"--output-size-limit={limit}")
    assert 0.95 * limit <= len(file) <= limit
    assert merged("-", "--drop-profile-symbol-list", input=file) == merged(source)
    assert merged(source, f"--output-size-limit={limit}") == merged(source)
    assert "not even one function fits" in merge_error(source, "--output-size-limit=5")


@pytest.mark.parametrize("kind", ["preinlined", "probe-contexts"])
def test_kept_shards_merge_to_the_same_profile(kind, tmp_path):
    shards = tmp_path / "shards"
    merged(write_large_profile(tmp_path, kind), "--keep-shards", shards)
    # A smaller profile must not inherit the shards of that one.
    file = merged(write_profile(tmp_path, kind, 1, functions=300), "--keep-shards", shards)
    assert len(list(shards.iterdir())) > 1
    assert merged(shards) == file
    assert_same_text(llvm_text(shards), merged("-", "--text", input=file).decode())


@pytest.mark.release_only
def test_memory_does_not_follow_the_number_of_inputs(tmp_path):
    source = saved(tmp_path / "one.prof", merged(write_profile(tmp_path, "nested", functions=100)))

    def peak(count):
        result = run("time", "-f%M", PROFMILL, "merge", "--threads=2", *[source.name] * count,
                     "-o", "sum.prof", cwd=tmp_path)
        return int(re.findall(r"\d+", result.stderr)[-1])

    assert peak(2000) < 1.25 * peak(20)
    assert (tmp_path / "sum.prof").read_bytes() == merged(f"--weighted-input=20,{source}")
