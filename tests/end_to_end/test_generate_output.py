"""What `generate` does with the output options, and with a profile as its input."""
import pytest
from support import (LINES, PROBES, assert_same_text, build, generate, oracle, profgen, profmill,
                     record, run)
from support.extbinary import SYMBOLS, merged, merged_text, saved, section_of

CONTEXTS = ("--csspgo-preinliner=false", "--gen-cs-nested-profile=false")


def generated(trace, *options):
    return profmill("generate", "--binary", trace.program, "-o", "-", trace.data, *options,
                    text=False).stdout


@pytest.mark.parametrize("options", [(), CONTEXTS])
def test_kept_shards_merge_to_the_generated_profile(options, tmp_path):
    trace = record(build("calls.c", *PROBES), stacks=True)
    file = generated(trace, *options, "--populate-profile-symbol-list", "--keep-shards", tmp_path)
    assert merged(tmp_path) == file
    assert_same_text(merged_text(tmp_path), oracle(trace, *options).text)


def test_the_size_limit_drops_the_symbols_with_least_code_first():
    trace = record(build("calls.c", *LINES))
    whole = generated(trace, "--populate-profile-symbol-list")
    listed = section_of(whole, SYMBOLS).data
    limit = len(whole) - len(listed) // 2
    fitted = generated(trace, "--populate-profile-symbol-list", f"--output-size-limit={limit}")
    assert 0.95 * limit <= len(fitted) <= limit
    rows = [line.split() for line in run("nm", "-S", trace.program).stdout.splitlines()]
    sizes = {row[3]: int(row[1], 16) for row in rows if len(row) == 4}
    kept = set(section_of(fitted, SYMBOLS).data.decode().split("\0")) & set(sizes)
    dropped = set(listed.decode().split("\0")) & set(sizes) - kept
    assert max(sizes[name] for name in dropped) <= min(sizes[name] for name in kept)


@pytest.mark.parametrize("option", ["--text", "--extbinary", "--compress-all-sections",
                                    "--extbinary-composite-prof"])
def test_a_profile_of_any_format_is_refined(option, tmp_path):
    trace = record(build("calls.c", *PROBES), stacks=True)
    contexts = oracle(trace, *CONTEXTS).path
    expected = profgen(trace.program, "--llvm-sample-profile", contexts, "--format=text").text
    source = saved(tmp_path / "contexts", merged(contexts, option))
    assert_same_text(generate(trace.program, "--llvm-sample-profile", source), expected)
    assert "[" not in expected
