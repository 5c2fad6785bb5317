"""The pages of `report` and `batch` in headless Chromium, by mouse and by keyboard."""
import os

import pytest

from support import profmill
from support.browser import Browser
from support.fleet import two_services

# Row 1: main 0 to 0.6, idle to 0.9, parse to 1. Row 2: parse 0 to 0.4, push_back to 0.5.
PROFILE = b"""main:6000:1
 1: 1000
 2: parse:4000
  1: 2500
  3.2: 500
  4: parse:1000
   1: 1000
 3: _ZNSt6vectorIiSaIiEE9push_backEOi:1000
  1: 1000
idle:3000:1
 1: 3000
parse:1000:1
 1: 1000
"""
# Twice as long a recording, in which main had the same share.
BASELINE = b"""main:12000:1
 1: 10000
 2: parse:2000
  1: 2000
parse:7000:1
 1: 7000
retired:1000:1
 1: 1000
"""
MARKUP = b"</script><!--<script><img/src=x/onerror=alert(1)>&amp;\"'\\\xff\xe2\x80\xa8$&"
MARKUP_AS_TEXT = MARKUP.decode(errors="replace")
ROW_HEIGHT = 20
MATCH, GREY, RED, BLUE = [109, 40, 217], [222] * 3, [248, 113, 98], [96, 165, 250]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("browser"))
    yield started
    started.close()


@pytest.fixture
def show(browser, tmp_path):
    def open_report(profile, baseline=None, name="server.prof"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(profile)
        options = ["--baseline=-"] if baseline else []
        profmill("report", path, *options, "-o", tmp_path / "page.html", input=baseline, text=False)
        browser.open(tmp_path / "page.html")
    return open_report


def frame_at(browser, across, row, click=False):
    bounds = browser.bounds("#flame")
    browser.point(bounds["x"] + across * browser.evaluate("byId('flame').clientWidth"),
                  bounds["y"] + (row + 0.5) * ROW_HEIGHT, click)
    return described(browser)


def described(browser):
    return browser.text("#frame-name"), browser.text("#frame-facts").split(" ")[0]


def colour_at(browser, across, row):
    """Just below the frame's upper edge, clear of its label."""
    return browser.evaluate(f"""{{
        const canvas = document.querySelector("canvas");
        const x = {across} * canvas.width, y = {row * ROW_HEIGHT + 3};
        [...canvas.getContext("2d").getImageData(x, y, 1, 1).data.slice(0, 3)]; }}""")


def test_tables_curve_and_sections(browser, show):
    stored = profmill("merge", "-", "-o", "-", input=PROFILE, text=False).stdout
    show(stored)
    assert browser.text("h1") == "server.prof"
    functions = browser.rows("functions")
    assert functions[:2] == [["parse", "50.0%", "5,000", "50.0%"],
                             ["idle", "30.0%", "3,000", "30.0%"]]
    assert "std::vector<int, std::allocator<int> >::push_back(int&&)" in browser.text("#functions")
    browser.click("#functions th:nth-child(4) button")
    assert browser.rows("functions")[0] == ["main", "10.0%", "1,000", "60.0%"]
    lines = browser.rows("lines")
    assert (lines[0], lines[-1]) == (["parse", "+1", "45.0%", "4,500"],
                                     ["parse", "+3.2", "5.00%", "500"])
    assert browser.rows("cutoffs")[0] == ["50%", "2", "2,500"]
    heights = browser.evaluate("[...document.querySelector('polyline.functions').points]"
                               ".map(point => (210 - point.y) / 2)")
    assert heights == [50, 80, 90, 100]
    sections = {name: int(size) for name, size, _ in browser.rows("sections")}
    assert sum(sections.values()) == len(stored) and sections["LBRProfileSection"] > 0


def test_zoom_by_mouse(browser, show):
    show(PROFILE)
    assert frame_at(browser, 0.95, 1) == ("parse", "10.0%")
    assert colour_at(browser, 0.7, 2) == [0, 0, 0]
    assert frame_at(browser, 0.3, 2, click=True) == ("parse", "40.0%")
    assert frame_at(browser, 0.95, 1) == ("main", "60.0%")
    assert frame_at(browser, 0.2, 3) == ("parse", "10.0%")
    assert colour_at(browser, 0.7, 2) != [0, 0, 0]
    browser.click("#reset")
    assert frame_at(browser, 0.7, 1) == ("idle", "30.0%")
    browser.click("#functions tbody tr:nth-child(2) button")
    assert frame_at(browser, 0.1, 1) == ("idle", "30.0%")


def test_zoom_by_keyboard(browser, show):
    show(PROFILE)
    browser.press("Tab", "Tab", "Tab", "Tab", "ArrowDown", "ArrowRight")
    assert described(browser) == ("idle", "30.0%")
    browser.press("ArrowLeft", "ArrowLeft", "Enter", "ArrowDown", "ArrowRight", "Enter")
    assert "push_back" in frame_at(browser, 0.1, 2)[0]
    browser.press("Backspace")
    assert frame_at(browser, 0.6, 2) == ("parse", "40.0%")
    browser.press("Escape")
    assert frame_at(browser, 0.7, 1) == ("idle", "30.0%")


def test_search(browser, show):
    show(PROFILE)
    browser.search("PARSE")
    assert browser.text("#found") == "3 frames, 50.0%"
    assert [colour_at(browser, *place) == MATCH for place in
            ((0.3, 1), (0.7, 1), (0.95, 1), (0.3, 2), (0.45, 2))] == [0, 0, 1, 1, 0]
    assert {row[0] for row in browser.rows("functions") + browser.rows("lines")} == {"parse"}
    browser.press("Enter")
    assert described(browser) == ("parse", "40.0%") and colour_at(browser, 0.9, 2) == MATCH
    for text, found in ("vector<int", "1 frame, 10.0%"), ("_ZNSt6", "1 frame, 10.0%"), (
            "(.*", "0 frames, 0.0%"), (" ", ""):
        browser.search(text)
        assert browser.text("#found") == found
    assert len(browser.rows("functions")) == 4


def test_baseline_colours(browser, show):
    show(PROFILE, BASELINE)
    main, idle, inlined_parse, parse = (0.3, 1), (0.7, 1), (0.3, 2), (0.95, 1)
    assert [colour_at(browser, *place) for place in (main, idle, inlined_parse)] == [GREY, RED, RED]
    assert colour_at(browser, *parse) == pytest.approx(BLUE, abs=12)
    changes = browser.rows("changes")
    assert changes[:2] == [["main", "50.0%", "10.0%", "−40.00"], ["idle", "new", "30.0%", "+30.00"]]
    assert ["retired", "5.00%", "gone", "−5.00"] in changes
    browser.press("Tab", "Tab", "ArrowDown")
    red, _, blue = colour_at(browser, *parse)
    assert colour_at(browser, *inlined_parse) == colour_at(browser, *parse) and red > blue


def test_inlining_alone_is_no_change_between_kinds_of_profile(browser, show):
    inlined = b"main:60:1\n 1: 10\n 2: parse:50\n  1: 50\n  !Attributes: 2\n"
    called = b"main:10:1\n 1: 10\nparse:50:1\n 1: 45\n 2: parse:5\n  1: 5\n"
    show(inlined, called)
    assert "pre-inlined" in browser.text("#subtitle")
    assert [colour_at(browser, 0.5, row) for row in (1, 2)] == [GREY, GREY]


def test_frames_too_narrow_to_draw_can_be_reached(browser, show):
    show(b"wide:90000:0\n 1: 90000\n" + b"".join(b"f%d:10:0\n 1: 10\n" % n for n in range(999))
         + b"least:1:0\n 1: 1\n")
    assert frame_at(browser, 0.95, 1) == ("Narrower frames", "9.99%")
    frame_at(browser, 0.95, 1, click=True)
    frame_at(browser, 0.5, 1, click=True)
    assert frame_at(browser, 0.5, 1)[0].startswith("f")
    browser.search("least")
    browser.press("Enter")
    assert frame_at(browser, 0.5, 1) == ("least", "<0.01%")


def test_the_deepest_context(browser, show):
    show(f"[{'link:1 @ ' * 4095}leaf]:9:1\n 1: 9\n".encode())
    browser.search("leaf")
    browser.press("Enter")
    assert frame_at(browser, 0.5, 21) == ("leaf", "100.0%") and colour_at(browser, 0.5, 21) == MATCH


def test_names_and_paths_stay_text(browser, show):
    profile = MARKUP + b":5:1\n 1: 5\n"
    show(profile, profile, name=os.fsdecode(b"</script><b>\xff"))
    assert browser.text("h1") == "script><b>\ufffd"
    for selector in "#functions td", "#lines td":
        assert browser.evaluate(f"document.querySelector('{selector}').textContent") == (
            MARKUP_AS_TEXT)
    assert frame_at(browser, 0.5, 1) == (MARKUP_AS_TEXT, "100.0%")
    assert browser.evaluate("document.querySelectorAll('img, b').length") == 0


def test_batch_page(browser, tmp_path):
    fleet = two_services(tmp_path)
    fleet.batch()
    browser.open(fleet.output / "report.html")
    assert browser.text("#subtitle").strip() == "complete"

    (fleet.traces / "flat-1.data").unlink()
    (fleet.output / fleet.profile_name("contexts")).write_text("elsewhere:9:1\n 1: 9\n")
    bad = fleet.traces / os.fsdecode(MARKUP)
    bad.parent.mkdir(parents=True)
    bad.write_bytes(b"PERFILE2 cut short")
    fleet.batch("--min-overlap=0.5", status=3)
    report = fleet.report()
    binaries = {binary["name"]: binary for binary in report["binaries"]}
    browser.open(fleet.output / "report.html")
    assert browser.text("#subtitle") == "incomplete 1 profile not published · 1 trace skipped"
    rejected, published = browser.rows("binaries")
    assert binaries["contexts"]["error"] in rejected[0]
    assert rejected[1:3] == ["rejected", f"{binaries['contexts']['samples']['read']:,}"]
    assert rejected[7:] == ["100.0%", "✗ overlap 0 < 0.5"]
    assert published[1] == "published" and published[8].startswith("✓ overlap 0.9")
    assert published[5] == f"{binaries['flat']['density']:.1f}"
    assert published[7] == f"{1 - binaries['flat']['overlap']:.2%}"

    skipped, first, *others = browser.rows("traces")
    assert MARKUP_AS_TEXT in skipped[0] and skipped[1] == "skipped" and len(others) == 4
    assert skipped[0].count(MARKUP_AS_TEXT) == 1
    assert browser.evaluate("document.querySelectorAll('img').length") == 0
    (trace,) = (trace for trace in report["traces"] if first[0].startswith(trace["path"]))
    assert f"{trace['samples']['dropped']['prologue_or_epilogue']} prologue or epilogue" in first[5]
    stages = browser.rows("stages")
    assert [row[0] for row in stages] == [stage["name"] for stage in report["stages"]]
    assert all(row[2].endswith("B/s") for row in stages)
    browser.search("flat-")
    assert len(browser.rows("traces")) == 2
