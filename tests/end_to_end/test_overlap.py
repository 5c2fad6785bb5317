"""`profmill overlap`."""
import re

import pytest
from support import profdata, profmill, saved
from support.extbinary import assert_same_but_for_ties, merged
from support.random_profiles import KINDS, write_large_profile, write_profile


def overlap(*arguments):
    return profmill("overlap", *arguments).stdout


def llvm_overlap(*arguments):
    return profdata("overlap", "--sample", *arguments).stdout


def figures(text):
    """All but the first line, which names the files."""
    return text.split("\n", 1)[1]


def related_pair(folder, kind, write=write_profile):
    """Two profiles that have a part in common, with different weights."""
    common, *own = (write(folder, kind, seed) for seed in range(3))
    return [saved(folder / name, merged("--text", f"--weighted-input={weight},{common}", part))
            for name, weight, part in zip(["base", "test"], [2, 3], own)]


@pytest.mark.parametrize("kind", KINDS)
def test_output_equals_llvm_profdatas(kind, tmp_path):
    pair = related_pair(tmp_path, kind)
    for options in [], ["--function=fo"], ["--similarity-cutoff=700000"], ["--value-cutoff=99999"]:
        text = overlap(*pair, *options)
        assert_same_but_for_ties(text, llvm_overlap(*pair, *options))
        assert ("Function-level details" in text) == bool(options)


def test_threads_change_no_figure(tmp_path):
    pair = related_pair(tmp_path, "contexts", write_large_profile)
    assert overlap(*pair, "--threads=1") == overlap(*pair, "--threads=5") == llvm_overlap(*pair)


def test_the_format_changes_no_figure(tmp_path):
    base, test = related_pair(tmp_path, "nested")
    for option in "--extbinary", "--binary", "--use-md5", "--extbinary-composite-prof":
        converted = saved(tmp_path / "converted", merged(test, option))
        assert figures(overlap(base, converted)) == figures(overlap(base, test)), option


def test_scale_changes_the_overlap_but_not_the_similarity(tmp_path):
    base = saved(tmp_path / "base", "f:30:1\n 1: 10\n 2: 20\ng:10:1\n 1: 10\n")
    test = saved(tmp_path / "test", merged(f"--weighted-input=4,{base}"))
    assert re.findall(r"Whole program .*: (.*)", overlap(base, test)) == ["100.000%", "25.000%"]


def test_flattening_hides_what_was_inlined(tmp_path):
    nested = saved(tmp_path / "nested", "f:20:1\n 1: 10\n 2: g:10\n  1: 10\n")
    contexts = saved(tmp_path / "contexts",
                     "[f]:20:1\n 1: 10\n 2: 10 g:10\n[f:2 @ g]:10:10\n 1: 10\n")
    assert "unless with --flatten" in profmill("overlap", nested, contexts, status=1).stderr
    assert "profile similarity: 100.000%" in overlap(nested, contexts, "--flatten")


def test_a_profile_without_counts_is_named(tmp_path):
    pair = saved(tmp_path / "full", "f:1:1\n 1: 1\n"), saved(tmp_path / "zeros", "f:0:0\n 1: 0\n")
    assert overlap(*pair) == llvm_overlap(*pair)
    assert "zeros is 0" in overlap(*pair)


def test_refusals(tmp_path):
    lines, probes = write_profile(tmp_path, "nested"), write_profile(tmp_path, "probes")
    assert f"{probes}, which counts pseudo probes" in profmill("overlap", lines, probes,
                                                               status=1).stderr
    damaged = saved(tmp_path / "damaged", "f:1:1\n oops\n")
    assert "damaged: line 2" in profmill("overlap", lines, damaged, status=1).stderr
    assert "would replace" in profmill("overlap", probes, lines, "-o", lines, status=1).stderr
    assert "give two profiles" in profmill("overlap", lines, status=2).stderr
