"""Reading and writing sample profiles in every format."""
import gzip
import random
import re
import struct

import pytest
from support import assert_same_text, parse_profile, profmill, saved
from support.extbinary import (METADATA, NAMES, OFFSETS, RECORDS, SUMMARY, SYMBOLS, TYPED_OFFSETS,
                               TYPED_RECORDS, Section, join_sections, llvm_merged, llvm_text,
                               merge_error, merged, merged_text, read_sections, section_of)
from support.random_profiles import KINDS, write_large_profile, write_profile

TYPIFIED, COMPOSITE = "--extbinary-force-typified-prof", "--extbinary-composite-prof"
VTABLES = "--extbinary-write-vtable-type-prof"
SMALL = "main:30:1\n 1: 10 g:7 f:3\n 2.1: f:20\n  1: 20\n 3: g:0\nf:3:3\n 1: 3\n"


def encodings_for(kind):
    encodings = [["--extbinary"], ["--compress-all-sections"], ["--gen-partial-profile"]]
    if "contexts" not in kind:
        encodings += [["--split-layout"], ["--split-layout", "--compress-all-sections"]]
    if kind in ("flat", "nested"):
        encodings.append(["--binary"])
    return encodings


@pytest.mark.parametrize("kind", KINDS)
def test_files_equal_llvm_profdatas(kind, tmp_path):
    source = write_profile(tmp_path, kind)
    assert_same_text(merged_text(source), llvm_text(source))
    for options in [*encodings_for(kind), ["--use-md5"]]:
        ours = merged(source, *options)
        theirs = llvm_merged(tmp_path, source, *options, *[VTABLES] * (kind == "vtables"))
        expected = llvm_text(tmp_path / "llvm.prof")
        assert_same_text(merged_text(tmp_path / "llvm.prof"), expected)
        if ours == theirs:
            continue
        assert "--compress-all-sections" in options or section_of(theirs, METADATA).data, options
        assert_same_text(llvm_text(saved(tmp_path / "ours.prof", ours)), expected)
        pair = read_sections(ours), read_sections(theirs)
        for sections in pair:  # LLVM writes the metadata in the order of a hash table.
            sections[-1].data = sorted(sections[-1].data)
        assert pair[0] == pair[1], options


@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.parametrize("kind", KINDS)
def test_random_profiles_survive_every_format(kind, seed, tmp_path):
    source = write_profile(tmp_path, kind, seed)
    text = merged(source, "--text")
    assert merged("-", "--text", input=text) == text
    for options in [*encodings_for(kind), [TYPIFIED], [COMPOSITE, "--compress-all-sections"]]:
        file = merged(source, *options)
        assert merged("-", "--text", input=file) == text, options
    hashed = merged("-", input=merged(source, "--use-md5"))
    assert merged("-", input=hashed) == hashed


@pytest.mark.parametrize("kind", ["preinlined", "probe-contexts"])
def test_threads_change_no_byte(kind, tmp_path):
    source = write_large_profile(tmp_path, kind)
    file = saved(tmp_path / "large.prof", merged(source, "--threads=1"))
    assert len(section_of(file.read_bytes(), RECORDS).data) > 200_000
    expected = llvm_text(source)
    for threads in "--threads=2", "--threads=7":
        assert merged(source, threads) == file.read_bytes()
        assert_same_text(merged_text(file, threads), expected)


def test_counts_of_every_length(tmp_path):
    edges = [base**power + step for base, powers in ((10, 20), (128, 10))
             for power in range(powers) for step in (-1, 0)]
    for counts in edges[:39], edges[39:40], edges[40:-1], edges[-1:]:  # No sum overflows.
        text = "f:1:1\n" + "".join(f" {line}: {count}\n" for line, count in enumerate(counts))
        file = merged(saved(tmp_path / "text", text))
        assert file == llvm_merged(tmp_path, tmp_path / "text")
        assert merged("-", "--text", input=file).decode() == text


def test_names_that_share_long_prefixes_keep_llvms_order(tmp_path):
    rng = random.Random(0)
    names = ["x" * rng.choice((1, 6, 7, 8, 14, 1100)) + "".join(rng.choices("ab~é", k=index % 12))
             for index in range(9000)]
    source = saved(tmp_path / "text", "".join(f"{name}:1:0\n" for name in dict.fromkeys(names)))
    assert merged(source, "--threads=3") == llvm_merged(tmp_path, source)


def test_a_symbol_list_in_utf_16_is_refused(tmp_path):
    symbols = saved(tmp_path / "symbols", "cold\n".encode("utf-16"))
    message = merge_error("-", "--prof-sym-list", symbols, input=SMALL)
    assert "symbols: " in message and "UTF-16" in message


def test_a_conversion_keeps_flags_and_symbols(tmp_path):
    symbols = saved(tmp_path / "symbols", "\ufeffzeta\r\n\r\n alpha \r\nzeta")
    sections = read_sections(merged(write_profile(tmp_path, "vtables"), "--gen-partial-profile",
                                    "--prof-sym-list", symbols))
    sections[0].flags |= 1 << 34  # Flow-sensitive discriminators.
    source = saved(tmp_path / "flags.prof", join_sections(sections))
    assert read_sections(merged(source)) == sections
    assert section_of(merged(source), SYMBOLS).data == b"alpha\0zeta\0"
    assert section_of(merged(source, "--drop-profile-symbol-list"), SYMBOLS).data == b""
    warnings = profmill("merge", "--binary", source, "-o", tmp_path / "raw").stderr
    for loss in "symbol list", "partial", "flow-sensitive", "vtable":
        assert loss in warnings


def test_hashed_names_stay_hashed_unless_asked(tmp_path):
    source = saved(tmp_path / "md5.prof", merged("-", "--use-md5", input=SMALL.encode()))
    assert merged(source) == llvm_merged(tmp_path, source, "--use-md5")
    assert merged(source, "--use-md5=false") == llvm_merged(tmp_path, source)
    text = profmill("merge", "--text", source)
    assert "MD5 names" in text.stderr
    assert len(parse_profile(merged_text("-", input=text.stdout))) == 2


def test_old_variable_length_hashes_are_read(tmp_path):
    file = join_sections([Section(NAMES, b"\x01\x81\x01", 1 << 32),
                          Section(RECORDS, bytes.fromhex("01 00 0a 01 00 00 0a 00 00"))])
    assert merged_text(saved(tmp_path / "old", file)) == "129:10:1\n 0: 10\n"


def test_vtables_are_written_once_wherever_they_are():
    text = ("f:3:1\n 1: 1\n 1: vtables a:1 \n 1: g:1\n 2: g:1\n 2: vtables b:2 \n"
            " 3: vtables c:3 \n")
    assert merged("-", "--text", input=merged("-", input=text.encode())).decode() == text


@pytest.mark.parametrize("kind, options, cause", [
    ("contexts", ["--split-layout"], "split layout cannot hold a context-sensitive"),
    ("contexts", ["--binary"], "cannot hold a context-sensitive"),
    ("probes", ["--binary"], "cannot hold a probe-based"),
    ("probes", ["--gcc"], "cannot hold a probe-based"),
])
def test_what_compilers_could_not_read_back_is_refused(kind, options, cause, tmp_path):
    output = saved(tmp_path / "out", "older")
    source = write_profile(tmp_path, kind)
    assert cause in profmill("merge", source, *options, "-o", output, status=1).stderr
    assert output.read_text() == "older"


def test_unknown_versions_flags_and_sections(tmp_path):
    sections = read_sections(merged("-", input=SMALL.encode()))
    path = tmp_path / "future.prof"
    assert merged_text(saved(path, join_sections(sections, 104))) == SMALL
    assert "version 106 is not supported" in merge_error(saved(path, join_sections(sections, 106)))
    result = profmill("merge", "--text", saved(path, join_sections([*sections, Section(9, b"xy")])))
    assert result.stdout == SMALL and "section 9, of 2 bytes" in result.stderr
    for kind, bit, cause in [(SUMMARY, 40, "ProfileSummarySection: unknown flag bit 40"),
                             (RECORDS, 2, "unknown flag bit 2"), (NAMES, 35, "md5-indexed-tables"),
                             (SYMBOLS, 32, "md5-prof-sym-list")]:
        changed = [Section(section.type, section.data, (section.type == kind) << bit)
                   for section in sections]
        assert cause in merge_error(saved(path, join_sections(changed)))


@pytest.mark.parametrize("option, version, size", [(TYPIFIED, 103, "0700000000000000"),
                                                   (COMPOSITE, 105, "07")])
def test_typed_records_have_the_published_bytes(option, version, size, tmp_path):
    output = tmp_path / "typed.prof"
    result = profmill("merge", "-", option, "-o", output, input="foo:10:1\n 0: 10\n")
    assert ("released compilers read such a profile as empty" in result.stderr) == (version == 103)
    file = output.read_bytes()
    assert file[9] == version
    assert [section.type for section in read_sections(file)] == [1, 2, 6, 7, 33, 3, 5]
    assert section_of(file, TYPED_RECORDS).data.hex() == f"000100{size}010a0100000a0000"
    assert section_of(file, TYPED_OFFSETS).data.hex() == "010000"


def test_only_the_composite_layout_leaves_out_empty_blocks():
    for option, blocks in (COMPOSITE, "00"), (TYPIFIED, "01 00 0300000000000000 000000"):
        records = section_of(merged("-", option, input=b"f:0:0\n"), TYPED_RECORDS)
        assert records.data == bytes.fromhex(f"00 {blocks} 00")


def typed_file(path, name, blocks, version=105):
    """One function, whose blocks are pairs of type and payload."""
    record = bytes([0, len(blocks)])
    for kind, payload in blocks:
        record += struct.pack("<BB" if version == 105 else "<BQ", kind, len(payload)) + payload
    return saved(path, join_sections([Section(NAMES, b"\x01" + name + b"\0"),
                                      Section(TYPED_RECORDS, record + b"\0")], version))


LBR = (0, bytes.fromhex("01 0a 01 00 00 0a 00"))


@pytest.mark.parametrize("version", [103, 105])
def test_unknown_blocks_survive_but_do_not_add_up(version, tmp_path):
    source = typed_file(tmp_path / "f", b"f", [LBR, (9, b"secret")], version)
    records = section_of(source.read_bytes(), TYPED_RECORDS)
    assert section_of(merged(source), TYPED_RECORDS) == records
    other_layout = merged(source, TYPIFIED if version == 105 else COMPOSITE)
    back = merged("-", COMPOSITE if version == 105 else TYPIFIED, input=other_layout)
    assert section_of(back, TYPED_RECORDS) == records

    plain = saved(tmp_path / "plain", "f:1:1\n 0: 1\n")
    total = merged(plain, source, typed_file(tmp_path / "g", b"f", [(10, b"other")], version))
    assert b"secret" in total and b"other" in total
    result = profmill("merge", "--text", saved(tmp_path / "total", total))
    assert result.stdout == "f:11:2\n 0: 11\n" and "blocks of unknown type" in result.stderr
    assert "unknown type 9" in merge_error(source, source)
    assert "unknown type 9" in merge_error(f"--weighted-input=2,{source}")


@pytest.mark.parametrize("blocks, cause", [
    ([LBR, LBR], "two blocks of one type"),
    ([(9, b"a"), (9, b"b")], "unknown type 9"),
    ([(0, LBR[1] + b"\0")], "longer than its contents"),
    ([(0, LBR[1][:-2])], "shorter than its contents"),
])
def test_damaged_blocks_are_refused(blocks, cause, tmp_path):
    assert cause in merge_error(typed_file(tmp_path / "typed", b"f", blocks))


def refusals(folder, files):
    """What one merge says of each of many files, by index."""
    paths = [saved(folder / f"input-{index}", file) for index, file in enumerate(files)]
    result = profmill("merge", "--text", "--failure-mode=warn", *paths)
    return {int(index): cause for index, cause in
            re.findall(r"input-(\d+): (.*); the file is left out", result.stderr)}


@pytest.mark.parametrize("option", ["--extbinary", "--compress-all-sections", "--binary", COMPOSITE,
                                    "--gcc"])
def test_every_cut_is_refused_with_its_offset(option, tmp_path):
    file = merged("-", option, input=SMALL.encode())
    # GCC's last table is optional.
    end = file.index(b"\0\0\0\xaf") if option == "--gcc" else len(file)
    causes = refusals(tmp_path, [file[:length] for length in range(10, end)])
    assert len(causes) == end - 10
    assert all(cause.startswith("offset ") for cause in causes.values())


@pytest.mark.parametrize("option", ["--extbinary", "--binary", "--gcc"])
def test_binary_files_that_were_joined_are_refused(option):
    file = merged("-", option, input=SMALL.encode())
    result = profmill("merge", "--text", "-", input=file * 2, text=False, status=1)
    assert b"offset " in result.stderr


def test_a_large_text_may_end_in_a_count_and_with_a_page(tmp_path):
    text = SMALL.rstrip()
    source = saved(tmp_path / "text", "#" * ((4 << 20) - len(text) - 1) + "\n" + text)
    assert merged_text(source) == SMALL


def test_damaged_records_and_offsets_are_refused(tmp_path):
    sections = read_sections(merged("-", input=SMALL.encode()))

    def changed(kind, index, byte):
        return join_sections([
            Section(kind, section.data[:index] + bytes([byte]) + section.data[index + 1:])
            if section.type == kind else section for section in sections])

    causes = refusals(tmp_path, [changed(RECORDS, 1, 9), changed(OFFSETS, 4, 1),
                                 changed(NAMES, 1, 10), join_sections(sections) + b"more"])
    assert re.fullmatch(r"offset \d+, in LBRProfileSection: .* not in the name table", causes[0])
    assert "not where the offset table says" in causes[1]
    assert "line break" in causes[2]
    assert "belong to no section" in causes[3]


@pytest.mark.parametrize("text", [
    SMALL.replace("\n", "\r\n"), SMALL.replace("\n", "\r"), "\ufeff" + SMALL, SMALL.rstrip(),
    "# made today\n\n" + SMALL.replace("\n", " \t\n\n  # note\n"), SMALL.replace(": ", ":  "),
    re.sub(r"(?m)^ +", lambda indent: "\t" * len(indent[0]), SMALL),
    re.sub(r"(?m)^ +", lambda indent: indent[0] * 4, SMALL),
    SMALL.replace("f:3:3", "\ufefff:3:3"), gzip.compress(SMALL.encode()),
], ids=["crlf", "cr", "mark", "no-end", "comments", "blanks", "tabs", "wide", "joined", "gzip"])
def test_text_as_people_save_it(text, tmp_path):
    assert merged_text(saved(tmp_path / "text", text)) == SMALL


def test_names_may_hold_blanks_and_colons():
    text = "a::b<c, d>:9:1\n 1: 5 e::f(int, x:y):4 3d:1\n 2: 7up:4\n  1: 4\n"
    assert merged_text("-", input=text) == text
    text = "[a::b:1.2 @ c@plt:3 @ d::e]:9:1\n 1: [f]:4\n  1: 4\n"
    assert merged_text("-", input=text) == text


@pytest.mark.parametrize("text, cause", [
    ("", "the file is empty"),
    ("# only\n", "only comments"),
    (SMALL.encode("utf-16"), "UTF-16"),
    (b"PERFILE2\x68\0", "perf trace"),
    ("f:1\n", "line 1: expected a sample profile's NAME:TOTAL:HEAD: 'f:1'"),
    ("f:1:1\n\n 1: 1 g\n", "line 3: expected NAME:COUNT"),
    ("f:1:1\n 65536: 1\n", "line 2: the line offset or discriminator is too large"),
    ("f:1:1\n 1: 18446744073709551616\n", "line 2: expected a count below 2^64"),
    ("f:1:1\n 1:\n", "line 2: expected a count"),
    ("f:1:1\n 1: 1 a\0b:1\n", "line 2: a name is empty or holds a zero byte"),
    ("f:1:1\n !Colour: 1\n", "line 2: expected !CFGChecksum"),
    ("[f]:1:1\ng:1:1\n", "line 2: a profile cannot hold both"),
    ("[f:-1 @ g]:1:1\n", "line 1: a call site"),
])
def test_damaged_text_is_refused_with_its_line(text, cause, tmp_path):
    message = merge_error(saved(tmp_path / "bad.txt", text))
    assert "bad.txt: " in message and cause in message


def test_the_first_bad_line_is_named_whatever_the_threads(tmp_path):
    lines = ["f:1:1\n 1: 1\n"] * 100_000
    lines[60_000] = lines[90_000] = "f:1:1\n 1: x\n"
    source = saved(tmp_path / "long.txt", "".join(lines))
    assert "line 120002:" in merge_error(source, "--threads=4")


def test_nesting_is_limited(tmp_path):
    def nested(depth):
        return "f:1:1\n" + "".join(" " * level + "1: f:1\n" for level in range(1, depth))

    def context(depth):
        return "[" + "f:1 @ " * (depth - 1) + "f]:1:1\n"

    for make in nested, context:
        deepest = make(4096).encode()
        assert merged("-", "--text", input=merged("-", input=deepest)) == deepest
        assert "more than 4096 deep" in merge_error("-", input=make(4097))
    records = b"\0\0" + b"\0\0\1\0\0\0" * 100_000
    file = join_sections([Section(NAMES, b"\1f\0"), Section(RECORDS, records)])
    assert "more than 4096 deep" in merge_error(saved(tmp_path / "deep", file))
