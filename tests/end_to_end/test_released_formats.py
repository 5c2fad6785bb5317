"""What released versions stored must open whole in every later one.

The files in tests/stored/ were written by release 0.1.0 for tests/programs/fixed_addresses.c.
Never make them again: a new version of a format gets new files beside them.
"""
import ctypes
import shutil
import struct

from support import REPOSITORY, WHOLE_CONTEXTS, account, refusal
from support.counts import OUTSIDE, count, fixed_program, lz4, read_counts
from support.fleet import Fleet, profiles_in

COUNTS = REPOSITORY / "tests/stored/version-1.counts"
BATCH = REPOSITORY / "tests/stored/version-1-batch"
PROFILE_NAME = "program-c0ffee00c0ffee01.prof"


def test_a_counts_file_of_version_1():
    counts = read_counts(count(fixed_program(), COUNTS))
    in_inner, loop = ("chain", 0x10004, 0x10024), (0x10048, 0x10040)
    assert counts.identity.hex() == "c0ffee00c0ffee01"
    assert counts.ranges == {(in_inner, 0x10040, 0x10048): 600,
                             (("chain", 0x10004), 0x10020, 0x10024): 300,
                             (("unreliable chain",), 0x10040, 0x10048): 300}
    assert counts.branches == {(in_inner, *loop): 600, (("unreliable chain",), *loop): 600,
                               (("chain", 0x10004), 0x10024, 0x10040): 300,
                               (("chain",), OUTSIDE, 0x10020): 300}
    assert counts.addresses == {0x10040: 1, 0x10044: 1}
    assert account(fixed_program(), COUNTS) == {
        "read": 602, "used": 300, "dropped": {"prologue_or_epilogue": 300, "address_only": 2}}


def counts_with_figures(figures):
    """The range 10040-10048 ran once under the first root, twice under the second, and so on."""
    return lz4(b"PMCOUNTS\1\0\0\0" + bytes.fromhex("08 c0ffee00c0ffee01")
               + bytes([len(figures), *figures])
               + bytes.fromhex("00"  # No stacks but the roots.
                               "01 c08004 10  010001 010002 010003 010004"  # Ranges.
                               "00  00 00 00 00"  # Branches.
                               "00"))  # Addresses.


def test_each_root_and_figure_of_version_1_keeps_its_meaning(tmp_path):
    path = tmp_path / "figures.counts"
    path.write_bytes(counts_with_figures([1, 2, 4, 8, 16, 6, 7, 8, 9, 10, 11, 12, 13, 0, 15, 16]))
    ranges = read_counts(count(fixed_program(), path)).ranges
    assert {stack: times for (stack, _, _), times in ranges.items()} == {
        ("chain",): 1, ("bare prologue",): 2, ("unreliable chain",): 3, ("no chain",): 4}
    assert account(fixed_program(), path) == {
        "read": 71, "used": 3,
        "dropped": {"prologue_or_epilogue": 4, "no_call_chain": 8, "address_only": 16,
                    "other_process": 6, "no_branches": 7, "other_code": 8, "other_build": 9,
                    "damaged": 10},
        "lost_by_perf": 11, "cut_call_chains": 12, "broken_branch_records": 13,
        "text_counts": 15, "text_counts_outside": 16}

    path.write_bytes(counts_with_figures([0] * 13 + [1]))
    assert "others have none" in refusal(fixed_program(), path)


def entry_name(trace, options_hash):
    hash_bytes = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    hash_bytes.restype = ctypes.c_uint64
    path = bytes(trace)
    return f"{hash_bytes(path, ctypes.c_size_t(len(path))):016x}-{options_hash:016x}.state"


def stored_fleet(root, *days):
    """The stored state of these traces, with each entry's path and time changed to a new file's.

    That file holds only zeros, so a result can come from nowhere but the entry.
    """
    fleet = Fleet(root.resolve())
    shutil.copy(BATCH / "program", fleet.binaries)
    fleet.state.mkdir()
    entries = [lz4(entry.read_bytes(), "-d").split(b"\0", 1) for entry in BATCH.glob("state/*")]
    for day in days:
        trace = fleet.traces / day
        for rest in (rest for start, rest in entries if start.endswith(f"/{day}".encode())):
            version, options_hash, size = struct.unpack_from("<IQQ", rest)
            assert version == 1
            if not trace.exists():
                trace.write_bytes(bytes(size))
            changed = struct.pack("<Q", trace.stat().st_ctime_ns)
            entry = b"PMSTATE%s\0%s%s%s" % (trace, rest[:20], changed, rest[28:])
            (fleet.state / entry_name(trace, options_hash)).write_bytes(lz4(entry))
    return fleet


def test_a_state_of_version_1_with_call_chains(tmp_path):
    fleet = stored_fleet(tmp_path, "monday")
    fleet.batch("--state", fleet.state, "--format=text", *WHOLE_CONTEXTS)
    report = fleet.report()
    assert report["samples"] == {"read": 10, "used": 8, "dropped": {"other_code": 2}}
    assert report["missing_binaries"] == [
        {"path": "/srv/libother.so", "build_id": None, "samples": 2}]
    assert profiles_in(fleet.output) == {PROFILE_NAME: (BATCH / "profile.txt").read_bytes()}


def test_a_state_of_version_1_with_a_pid_build_ids_and_warnings(tmp_path):
    fleet = stored_fleet(tmp_path, "tuesday", "wednesday")
    fleet.batch("--state", fleet.state, "--format=text", "--pid=4242")
    report = fleet.report()
    assert report["samples"] == {
        "read": 14, "used": 7, "dropped": {"other_process": 2, "no_branches": 1, "other_code": 4},
        "lost_by_perf": 30}
    assert report["missing_binaries"] == [
        {"path": "/srv/libother.so", "build_id": b"another!".hex(), "samples": 4}]
    tuesday, wednesday = report["traces"]
    assert tuesday["warnings"] == ["traces/tuesday: perf lost 30 samples while recording"]
    assert "not among the mapped files: /srv/libother.so" in wednesday["warnings"][0]
    assert profiles_in(fleet.output) == {PROFILE_NAME: (
        b"inner:140:21\n 2: 14 inner:14\nouter:63:7\n 2: 7 inner:7\nstart:0:0\n 2: 7 outer:7\n")}


def test_a_state_of_version_1_with_address_samples(tmp_path):
    fleet = stored_fleet(tmp_path, "tuesday")
    fleet.batch("--state", fleet.state, "--format=text", "--use-lbr=false")
    assert profiles_in(fleet.output) == {PROFILE_NAME: b"inner:8:0\n 2: 8\n"}
