"""`profmill show`."""
import json
import re

import pytest
from support import profdata, profmill, saved
from support.extbinary import assert_same_but_for_ties, merged
from support.random_profiles import KINDS, write_large_profile, write_profile

FIGURES = "--detailed-summary", "--hot-func-list"


def shown(*arguments, **options):
    return profmill("show", *arguments, **options).stdout


def llvm_shown(*arguments):
    return profdata("show", "--sample", *arguments).stdout


@pytest.mark.parametrize("kind", KINDS)
def test_output_equals_llvm_profdatas(kind, tmp_path):
    text = write_profile(tmp_path, kind)
    symbols = saved(tmp_path / "symbols", "zeta\nalpha\n")
    named = saved(tmp_path / "named", merged(text, "--prof-sym-list", symbols))
    hashed = saved(tmp_path / "hashed", merged(text, "--use-md5", "--compress-all-sections"))
    for arguments in [(text, *FIGURES), (named, "--all-functions", "--show-prof-sym-list"),
                      (named, "--topn=2"), (hashed, *FIGURES), (text, "--show-format=json"),
                      (hashed, "--json")]:
        assert_same_but_for_ties(shown(*arguments), llvm_shown(*arguments))


@pytest.mark.parametrize("option", ["--text", "--binary", "--use-md5"])
def test_one_function(option, tmp_path):
    source = saved(tmp_path / "profile", merged(write_profile(tmp_path, "nested"), option))
    assert shown(source, "--function=foo") == llvm_shown(source, "--function=foo")
    assert shown(source, "--function=foo").count("Function: ") == 1
    absent = profmill("show", source, "--function=oo")
    assert absent.stdout == llvm_shown(source, "--function=oo")
    assert "no top-level function or context named 'oo'" in absent.stderr


def test_a_function_stands_for_all_of_its_contexts():
    text = "[main:1 @ f]:9:1\n[f]:5:1\n[main:2.1 @ f]:3:1\n[main]:2:1\n[f:1 @ g]:1:1\n"

    def titles(wanted):
        return re.findall(r"Function: (.*): \d+, ", shown("-", "--function", wanted, input=text))

    assert titles("f") == ["main:1 @ f", "f", "main:2.1 @ f"]
    assert titles("main:2.1 @ f") == titles("[main:2.1 @ f]") == ["main:2.1 @ f"]


@pytest.mark.parametrize("kind, option", [("nested", "--split-layout"), ("flat", "--use-md5"),
                                          ("probe-contexts", "--compress-all-sections"),
                                          ("vtables", "--gen-partial-profile"),
                                          ("preinlined", "--extbinary")])
def test_header_and_sections_make_up_the_file(kind, option, tmp_path):
    source = saved(tmp_path / "profile", merged(write_profile(tmp_path, kind), option))
    text = shown(source, "--show-sec-info-only")
    assert text == llvm_shown(source, "--show-sec-info-only")
    *sizes, header, sections, whole = map(int, re.findall(r"Size: (\d+)", text))
    assert sum(sizes) == sections and header + sections == whole == source.stat().st_size


@pytest.mark.parametrize("option", ["--extbinary-composite-prof",
                                    "--extbinary-force-typified-prof"])
def test_typed_blocks_are_listed(option, tmp_path):
    text = b"foo:10:1\n 0: 10\n 1: bar:2\n  1: 2\n"
    source = saved(tmp_path / "typed", merged("-", option, input=text))
    assert shown(source, "--show-composite-info-only") == (
        "Function: foo\n  Type: 0 (LBR), Payload size: 7\n"
        "Function: bar (inlined at depth 1)\n  Type: 0 (LBR), Payload size: 6\n")
    assert "CompositeProfileSection - Offset" in shown(source, "--show-sec-info-only")


@pytest.mark.parametrize("option, lack", [("--show-sec-info-only", "no sections"),
                                          ("--show-composite-info-only", "no typed blocks")])
def test_a_text_has_no_layout_to_show(option, lack):
    result = profmill("show", "-", option, input="f:1:1\n")
    assert not result.stdout and lack in result.stderr


def test_names_stay_text_in_json():
    names = ['a"b\\', "tab\there", "é", "</script>"]
    text = "".join(f"{name}:{9 - index}:1\n 1: 1 {name}:1\n" for index, name in enumerate(names))
    functions = json.loads(shown("-", "--json", input=text + "bad\udcff:1:1\n"))
    assert [function["name"] for function in functions] == [*names, "bad\ufffd"]
    assert [function["body"][0]["calls"][0]["function"] for function in functions[:-1]] == names


@pytest.mark.parametrize("option", ["--hot-func-list", "--json"])
def test_threads_change_no_byte(option, tmp_path):
    source = write_large_profile(tmp_path, "contexts")
    assert_same_but_for_ties(shown(source, option, "--threads=5"), llvm_shown(source, option))


def test_gccs_format_is_shown(tmp_path):
    text = saved(tmp_path / "text", "main:30:1\n 1: 10 g:7 f:3\n 2.1: f:20\n  1: 20\n")
    gcov = saved(tmp_path / "gcov", merged(text, "--gcc"))
    assert shown(gcov, *FIGURES) == llvm_shown(text, *FIGURES)


def test_refusals_touch_no_file(tmp_path):
    source, output = saved(tmp_path / "profile", "f:1:1\n"), saved(tmp_path / "out", "older")
    assert "would replace the profile" in profmill("show", source, "-o", source, status=1).stderr
    damaged = saved(tmp_path / "damaged", "f:1:1\n oops\n")
    assert "damaged: line 2" in profmill("show", damaged, "-o", output, status=1).stderr
    for wrong in [source], ["--show-format=yaml"], ["--json", "--function=f"]:
        profmill("show", source, *wrong, "-o", output, status=2)
    assert (source.read_text(), output.read_text()) == ("f:1:1\n", "older")
    assert not shown(source, "-o", output) and output.read_text() == shown(source)
