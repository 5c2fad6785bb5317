"""Heap profiles as YAML: its forms and spellings, its errors, and what `show` prints."""
import json
import random
import re

import pytest
from support import assert_same_text, profdata, profmill
from support.heap import llvm_show, parse_model, random_model, to_yaml

FOO = 0x5CF8C24CDB18BDAC
CLEAN = """\
---
HeapProfileRecords:
  - GUID: foo
    AllocSites:
      - Callstack:
          - { Function: foo.llvm.12, LineOffset: 1, Column: 2, IsInlineFrame: true }
          - { Function: 0x200, LineOffset: 3, Column: 4, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 1, TotalSize: 400 }
    CallSites:
      - Frames:
          - { Function: 0x200, LineOffset: 3, Column: 4, IsInlineFrame: false }
...
"""
INNER, OUTER = (FOO, 1, 2, True), (0x200, 3, 4, False)
BLOCK = {"AllocCount": 1, "TotalSize": 400, "TotalLifetime": 0, "TotalLifetimeAccessDensity": 0}
MODEL = {FOO: ({(INNER, OUTER): BLOCK}, {(OUTER,): []})}
FRAMES = [dict(zip(["Function", "LineOffset", "Column", "IsInlineFrame"], frame))
          for frame in (INNER, OUTER)]
AS_JSON = {"HeapProfileRecords": [{"AllocSites": [{"MemInfoBlock": BLOCK, "Callstack": FRAMES}],
                                   "CallSites": [{"Frames": FRAMES[1:]}], "GUID": FOO}]}
SPELLINGS = {
    "clean": CLEAN,
    "earlier form": CLEAN.replace("GUID: foo", f"GUID: {FOO}").replace("0x200", "512").replace(
        "- Frames:\n          -", "- -"),
    "no markers": CLEAN[4:-4],
    "no last line end": CLEAN[:-5],
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mark without marker": "\ufeff" + CLEAN[4:],
    "old mac": CLEAN.replace("\n", "\r"),
    "comments": "# mine\n\n" + CLEAN.replace("\n", " # é\n\n# - { a }\n"),
    "quotes": CLEAN.replace("GUID: foo", "'GUID': \"foo\"").replace("0x200", "'0x200'").replace(
        "400", '"400"').replace("true", "'true'"),
    "other words": CLEAN.replace("true", "True").replace("false", "no").replace("400", "0x190"),
    "block": CLEAN.replace("{ Function", "Function").replace("e }", "e").replace(
        ", LineOffset", "\n            LineOffset").replace(
        ", Column", "\n            Column").replace(", IsInline", "\n            IsInline"),
    "json": json.dumps(AS_JSON),
    "json in lines": json.dumps(AS_JSON, indent=2),
    "aliases": CLEAN.replace("GUID: foo", "GUID: &f foo").replace("foo.llvm.12", "*f ").replace(
        "- { Function: 0x200", "- &outer { Function: 0x200", 1).replace(
        "- { Function: 0x200, LineOffset: 3, Column: 4, IsInlineFrame: false }", "- *outer"),
    "directive": "%YAML 1.2\n" + CLEAN,
    "empty keys": CLEAN.replace("...", "DataAccessProfiles:\n  SampledRecords:\n"),
}

DATA = r"""---
DataAccessProfiles:
  SampledRecords:
    - Symbol: table.llvm.123
      AccessCount: 100
      Locations: [ { FileName: f.cc, Line: 7 }, { FileName: /a b/c.cc, Line: 8 },
                   { FileName: "é'\"\N", Line: 8 }, { FileName: "a\tb\nc\x02", Line: 9 },
                   { FileName: "", Line: 1 }, { FileName: "1e5", Line: 1 } ]
    - { Hash: 101010, AccessCount: 200 }
    - { Symbol: "12", AccessCount: 0 }
  KnownColdSymbols: [ z, a.1, .str.1, c.__uniq.12.llvm.3, "true", "a,b", "-x", "it's", a$b ]
  KnownColdStrHashes: [ 999, 3, 111111111111111111, 211111111111111111, 311111111111111111,
                        411111111111111111, 511111111111111111 ]
"""


def merge(tmp_path, text, *options, **checks):
    (tmp_path / "in.yaml").write_bytes(text.encode(errors="surrogateescape"))
    return profmill("merge", tmp_path / "in.yaml", "-o", tmp_path / "out", *options, **checks)


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_give_one_profile(tmp_path, name):
    merge(tmp_path, SPELLINGS[name])
    assert parse_model(llvm_show(tmp_path / "out")) == MODEL


@pytest.mark.parametrize("text", ["---\n...\n", "---\nHeapProfileRecords: []\n", "---\n# a\n---\n"])
def test_a_profile_without_records_is_refused(tmp_path, text):
    assert "in.yaml: the profile is empty" in merge(tmp_path, text, status=1).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("old, new, message", [
    ("TotalSize", "Size", "line 8, column 40: unknown key 'Size' in a MemInfoBlock"),
    ("Column: 2", "Col: 2", "line 6, column 53: unknown key 'Col' in a frame"),
    ("---\nHeapProfileRecords", "Heap", "line 1, column 1: unknown key 'Heap'"),
    ("Count: 1", "Count: 4294967296", "line 8, column 37: 4294967296 is out of range for AllocC"),
    ("400", str(2**64), "line 8, column 51: 18446744073709551616 is out of range for TotalSize"),
    ("400", "-1", "line 8, column 51: -1 is out of range"),
    ("400", "4.5", "line 8, column 51: TotalSize must be a whole number, not '4.5'"),
    ("400", "", "line 8, column 52: TotalSize must be a whole number"),
    ("GUID: foo", f"GUID: {2**64}", "line 3, column 11: 18446744073709551616 is out of range"),
    ("GUID: foo", "GUID: 6.7e+18", "line 3, column 11: GUID must be a whole number"),
    ("GUID: foo", "GUID:", "line 3, column 10: GUID must be a whole number"),
    ("GUID: foo", "GUID: \xa00x1", "line 3, column 11: the value of GUID has a no-break space"),
    ("true", "maybe", "line 6, column 79: IsInlineFrame must be true or false"),
    ("Column: 2, ", "", "line 6, column 13: a frame lacks the key Column"),
    ("TotalSize", "AllocCount", "line 8, column 40: a MemInfoBlock has the key AllocCount twice"),
    ("400 }", "400 ]", "line 8, column 55: broken YAML"),
    ("{ AllocCount: 1, TotalSize: 400 }", f"\n\r{' ' * 9}AllocCount: 1\n{' ' * 10}TotalSize: 400",
     "line 10, column 22: AllocCount must be a whole number, not '1 TotalSize'"),
    ("    AllocSites", "\tAllocSites", "line 4, column 1: broken YAML"),
    ("GUID: foo", "GUID: f\udce9o", "line 3, column 13: broken YAML"),
    ("- Frames:\n", "- Frames:\n          - *f\n", "line 11, column 13: the alias *f has no"),
    ("- Frames:\n", "- Frames: &f\n          - *f\n", "line 10, column 17: a frame must be a"),
    ("GUID: foo", "GUID: " + "[" * 1_000_000, "line 3, column 11: GUID must be a GUID or"),
], ids=lambda value: value[:20])
def test_errors_give_line_and_column(tmp_path, old, new, message):
    assert f"in.yaml: {message}" in merge(tmp_path, CLEAN.replace(old, new), status=1).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("text", [DATA, CLEAN[:-4] + DATA[4:]], ids=["alone", "with records"])
def test_data_accesses_are_llvms(tmp_path, text):
    merge(tmp_path, text)
    profdata("merge", tmp_path / "in.yaml", "--memprof-version=4", "-o", tmp_path / "theirs")
    expected = llvm_show(tmp_path / "theirs")
    assert "Num known cold symbols: 9" in expected
    assert_same_text(llvm_show(tmp_path / "out"), expected)
    assert_same_text(profmill("show", "--memory", tmp_path / "theirs").stdout, expected)
    merge(tmp_path, expected)
    assert_same_text(profmill("show", tmp_path / "out").stdout, expected)


def test_a_name_that_looks_like_frames_stays_a_name(tmp_path):
    line = "- { Function: a, LineOffset: 1, Column: 2, IsInlineFrame: true }"
    merge(tmp_path, f"{CLEAN[:-4]}DataAccessProfiles:\n  KnownColdSymbols:\n  - |-\n    {line}\n")
    assert f"KnownColdSymbols:\n    - '{line}'\n" in llvm_show(tmp_path / "out")


def test_aliases_reach_across_parts_and_have_a_limit(tmp_path):
    def repeated(first, other, count):
        return "HeapProfileRecords:\n" + "".join(
            f"  - GUID: {guid}\n    CallSites: {other if guid else first}\n"
            for guid in range(count))

    frame = "{ Function: 0x200, LineOffset: 3, Column: 4, IsInlineFrame: false }"
    text = repeated(f"&calls [ Frames: [ &frame {frame}, *frame ] ]", "*calls", 40_000)
    assert len(text) > 1 << 20
    merge(tmp_path, text, "--threads=2")
    assert parse_model(llvm_show(tmp_path / "out")) == dict.fromkeys(
        range(40_000), ({}, {(OUTER, OUTER): []}))

    bomb = repeated(f"&calls [ &stack [ &frame {frame}{', *frame' * 999} ]{', *stack' * 999} ]",
                    "*calls", 1000)
    assert "the aliases stand for more than 100 times" in merge(tmp_path, bomb, status=1).stderr


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_printed_text_comes_back_in_its_own_order(tmp_path, version):
    model = random_model(random.Random(2), 1500)
    printed = profmill("merge", "--text", "-", input=to_yaml(model)).stdout
    assert list(parse_model(printed)) == list(model)
    merge(tmp_path, printed, f"--memprof-version={version}")
    assert_same_text(profmill("show", tmp_path / "out").stdout, printed)
    assert list(parse_model(llvm_show(tmp_path / "out"))) == list(model)


def test_repeated_sites_are_combined_unless_show_printed_them(tmp_path):
    site = CLEAN[CLEAN.index("      - Callstack"):CLEAN.index("    CallSites")]
    merge(tmp_path, CLEAN.replace(site, site * 2))
    doubled = {**BLOCK, "AllocCount": 2, "TotalSize": 800}
    assert parse_model(llvm_show(tmp_path / "out"))[FOO][0] == {(INNER, OUTER): doubled}

    profdata("merge", tmp_path / "in.yaml", "-o", tmp_path / "theirs")
    printed = llvm_show(tmp_path / "theirs")
    assert printed.count("Callstack") == 2
    merge(tmp_path, printed)
    assert_same_text(llvm_show(tmp_path / "out"), printed)
    merge(tmp_path, printed * 2)
    assert parse_model(llvm_show(tmp_path / "out"))[FOO][0][INNER, OUTER]["AllocCount"] == 4


def test_a_large_text_is_read_in_parts(tmp_path):
    model = random_model(random.Random(1), 2500)
    text = to_yaml(model)
    assert len(text) > 2 << 20
    merge(tmp_path, text, "--threads=1")
    serial = (tmp_path / "out").read_bytes()
    merge(tmp_path, text, "--threads=3")
    assert (tmp_path / "out").read_bytes() == serial
    assert parse_model(llvm_show(tmp_path / "out")) == model

    profdata("merge", tmp_path / "in.yaml", "-o", tmp_path / "theirs")
    guid_last = re.sub(r"  - (GUID: \w+\n)    (.*\n(?:    .*\n)*)", r"  - \2    \1", text)
    assert "- GUID" not in guid_last
    merge(tmp_path, guid_last, "--threads=3")
    assert (tmp_path / "out").read_bytes() == serial

    printed = llvm_show(tmp_path / "theirs")
    merge(tmp_path, printed, "--threads=3")
    assert_same_text(profmill("show", "--threads=3", tmp_path / "out").stdout, printed)

    failed = merge(tmp_path, text[:-4] + "  - GUID: 1\n    Oops: 2\n", "--threads=3", status=1)
    assert f"line {len(text.splitlines()) + 1}, column 5: unknown key 'Oops'" in failed.stderr
