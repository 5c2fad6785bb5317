"""What `report` puts into a page, read back without a browser."""
import collections
import gzip
import json
import re

import pytest

from support import LINES, PROBES, build, parse_profile, profdata, profmill, record
from support.random_profiles import KINDS, write_profile


def page_data(profile, *options, **run_options):
    page = profmill("report", profile, "-o", "-", *options, text=False, **run_options).stdout
    return json.loads(re.search(r'id="data">([^<]*)</script>\n$', page.decode())[1])


def data_of_text(text):
    return page_data("-", input=text.encode())


def symbols(data):
    return [spellings[0] for spellings in data["functions"]["names"]]


def by_path(data, column):
    """Each frame's value by the names that lead to it."""
    names, frames, paths = symbols(data), data["frames"], [()]
    for parent, children in enumerate(frames["children"]):
        paths += [(*paths[parent], names[function])
                  for function in frames["function"][len(paths):len(paths) + children]]
    return dict(zip(paths, column, strict=True))


def widths(data, side=0):
    return by_path(data, data["frames"]["total"][side])


def lines_of(data):
    names, lines = symbols(data), data["lines"]
    return {(names[function], f"{line}.{discriminator}".removesuffix(".0")): count
            for function, line, discriminator, count in zip(
                lines["function"], lines["line"], lines["discriminator"], lines["count"][0])}


def add_up(text):
    """The widths of frames, functions' own and total counts, and lines' counts."""
    frames, own, total, lines = (collections.Counter() for _ in range(4))

    def visit(function, path):
        count = max(0, function.total - sum(callee.total for callee in function.inlined.values()))
        frames.update({path[:length]: count for length in range(len(path) + 1)})
        own[path[-1]] += count
        total.update(dict.fromkeys(path, count))
        lines.update({(path[-1], place): count for place, count in function.body.items()})
        for callee in function.inlined.values():
            visit(callee, (*path, callee.name))

    for title, function in parse_profile(text).items():
        visit(function, tuple(frame.split(":")[0] for frame in title.strip("[]").split(" @ ")))
    return +frames, +own, +total, +lines


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "vtables"])
def test_figures_are_the_profiles(tmp_path, kind):
    profile, baseline = write_profile(tmp_path, kind), write_profile(tmp_path, kind, seed=1)
    (frames, own, total, lines), (frames_before, own_before, _, _) = (
        add_up(profmill("merge", "--text", path, "-o", "-").stdout) for path in (profile, baseline))
    data = page_data(profile, "--baseline", baseline, "--threads=1")
    functions = data["functions"]
    assert widths(data) == frames and data["frames"]["all"] == len(frames) - 1
    assert widths(data, 1) == {path: frames_before[path] for path in frames}
    for column, expected in zip((*functions["own"], functions["total"][0]),
                                (own, own_before, total)):
        assert +collections.Counter(dict(zip(symbols(data), column))) == expected
    assert lines_of(data) == lines
    assert data["lines"]["count"][0] == sorted(lines.values(), reverse=True)
    assert page_data(profile, "--baseline", baseline, "--threads=5") == data


@pytest.mark.parametrize("options, name", [
    (["--extbinary"], "ExtBinary"), (["--compress-all-sections", "--split-layout"], "ExtBinary"),
    (["--binary"], "raw binary"), (["--gcc"], "GCC")])
def test_every_format_gives_the_same_picture(tmp_path, options, name):
    text, stored = tmp_path / "text", tmp_path / "stored"
    text.write_text("main:30:1\n 1: 10\n 2: work:20\n  1: 15\n  2: 5\nwork:7:2\n 1: 7\n")
    profmill("merge", *options, text, "-o", stored)
    data = page_data("-", input=gzip.compress(stored.read_bytes()))
    assert widths(data) == {(): 37, ("main",): 30, ("main", "work"): 20, ("work",): 7}
    assert lines_of(data) == {("main", "1"): 10, ("work", "1"): 22, ("work", "2"): 5}
    assert [path for path, flag in by_path(data, data["frames"]["inlined"]).items() if flag] == [
        ("main", "work")]
    assert data["files"][0]["format"] == name


def test_sections_and_cutoffs_are_llvms(tmp_path):
    trace, profile = record(build("calls.c", *LINES)), tmp_path / "profile"
    profmill("generate", "--binary", trace.program, "-o", profile, trace.data)
    (file,) = page_data(profile)["files"]
    sections = profdata("show", "--sample", "--show-sec-info-only", profile).stdout
    assert [(section["name"], str(section["size"])) for section in file["sections"]] == re.findall(
        r"(\w+) - Offset: \d+, Size: (\d+)", sections)
    summary = profdata("show", "--sample", "--detailed-summary", profile).stdout
    assert [(str(cutoff["lines"]), str(cutoff["least"])) for cutoff in file["cutoffs"]] == (
        re.findall(r"(\d+) blocks \S+ with count >= (\d+)", summary))
    assert len(file["cutoffs"]) == 16 and file["size"] == profile.stat().st_size


@pytest.mark.parametrize("options", [[], ["--format=text"], ["--csspgo-preinliner=false"]])
def test_inlinees_copied_to_their_functions_count_once(tmp_path, options):
    trace, pages = record(build("calls.c", *PROBES), stacks=True), []
    for copies in "true", "false":
        profmill("generate", "--binary", trace.program, "-o", tmp_path / copies, *options,
                 f"--generate-merged-base-profiles={copies}", trace.data)
        pages.append(page_data(tmp_path / copies))
    assert [data["copies"] for data in pages] == [True, False]
    for part in "frames", "functions", "lines":
        assert pages[0][part] == pages[1][part]


def test_hashed_names_meet_plain_ones(tmp_path):
    plain, hashed = write_profile(tmp_path, "nested"), tmp_path / "hashed"
    profmill("merge", "--use-md5", plain, "-o", hashed)
    assert all(symbol.isdigit() for symbol in symbols(page_data(hashed)))
    data = page_data(hashed, "--baseline", plain)
    assert widths(data) == widths(data, 1) == widths(page_data(plain))


def doubling_symbol(times):
    """Each parameter is a template of the one before, twice."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits[:times])


@pytest.mark.parametrize("spellings", [
    ["main"], ["_Zbroken"], [doubling_symbol(36)],
    ["_ZNSt6vectorIiSaIiEE2atEm", "std::vector<int, std::allocator<int> >::at(unsigned long)",
     "std::vector<…>::at"],
    ["_ZN1AIiElsIcEEvT_", "A<int>::operator<< <char>(char)", "A<…>::operator<< <…>"],
    ["_ZN1AIiEptEv", "A<int>::operator->()", "A<…>::operator->"],
    ["_ZN1AIiE3getI1BIcETnNSt9enable_ifIXT_EiE4typeELi0EEEvv", "A<int>::get<…>", "A<…>::get<…>"],
    ["_Z3getI1BIcETniLi0EEvv", "get<…>", "get<…>"],
    ["_ZL4helpv.__uniq.12", "help() [clone .__uniq.12]", "help"],
    ["_Z1f1AI1BI500" + "x" * 500 + "EE", "f(A<B<…> >)", "f"],
    ["_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write"],
    ["_RNvXCs1234_3appINtB2_4ListmENtB2_4Show4show", "<app::List<u32> as app::Show>::show",
     "<app::List<…> as app::Show>::show"]], ids=lambda spellings: spellings[0][:30])
def test_demangling(spellings):
    assert data_of_text(f"{spellings[0]}:5:0\n 1: 5\n")["functions"]["names"] == [spellings]


def test_a_long_name_is_cut_between_characters():
    assert symbols(data_of_text(f"x{'é' * 5000}:5:0\n 1: 5\n")) == [f"x{'é' * 999}…"]


def test_saturated_counts_add_up():
    data = data_of_text(f"a:{2**64 - 1}:0\n 1: {2**64 - 1}\nb:{2**63}:0\n 1: 1\n")
    assert widths(data) == {(): 3 * 2**63, ("a",): 2**64, ("b",): 2**63}


def test_the_coldest_functions_are_left_out():
    data = data_of_text("".join(f"f{count}:{count}:0\n 1: {count}\n" for count in range(1, 50011)))
    assert symbols(data) == [f"f{count}" for count in range(50010, 10, -1)]
    assert [data[part]["all"] for part in ("functions", "frames", "lines")] == [50010] * 3
    assert len(widths(data)) == 50001 and widths(data)[()] == sum(range(50011))
    assert data["lines"]["count"] == [list(range(50010, 30010, -1))]


def test_the_narrowest_frames_are_left_out():
    chain = " @ ".join(["link:1"] * 999 + ["leaf"])
    data = data_of_text("".join(f"[f{count}:1 @ {chain}]:{count}:0\n 1: {count}\n"
                                for count in range(1, 511)))
    frames = data["frames"]
    assert frames["all"] == 510 * 1001 and len(frames["own"]) == 1 + 500000
    assert frames["total"][0][:501] == [sum(range(511)), *range(510, 10, -1)]
    assert data["functions"]["own"][0][symbols(data).index("leaf")] == sum(range(511))


@pytest.mark.parametrize("arguments, status, words", [
    (["good"], 2, "-o"), (["good", "good", "-o", "page"], 2, "one profile"),
    (["absent", "-o", "page"], 1, "absent"), (["bad", "-o", "page"], 1, "bad: "),
    (["good", "--baseline=bad", "-o", "page"], 1, "bad: "),
    (["zero", "-o", "page"], 1, "zero: the profile has no samples"),
    (["good", "--baseline=zero", "-o", "page"], 1, "zero: the profile has no samples"),
    (["zero", "--baseline=good", "-o", "good"], 1, "would replace"),
    (["good", "-o", "absent/page"], 1, "absent/page")])
def test_refusals_touch_nothing(tmp_path, arguments, status, words):
    files = {"good": "f:1:0\n 1: 1\n", "bad": "f:1:0\n 1; 1\n", "zero": "f:0:0\n", "page": "old"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert words in profmill("report", *arguments, cwd=tmp_path, status=status).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
