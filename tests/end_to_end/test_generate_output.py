"""What `generate` does with the output options, and with a profile as its input."""
import pytest
from support import (LINES, PROBES, WHOLE_CONTEXTS, assert_same_text, build, generate, oracle,
                     profgen, profmill, record, run, saved)
from support.extbinary import SYMBOLS, merged, merged_text, section_of


def generated(trace, *options):
    return profmill("generate", "--binary", trace.program, "-o", "-", trace.data, *options,
                    text=False).stdout


@pytest.mark.parametrize("options", [(), WHOLE_CONTEXTS])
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
    contexts = oracle(trace, *WHOLE_CONTEXTS).path
    expected = profgen(trace.program, "--llvm-sample-profile", contexts, "--format=text").text
    source = saved(tmp_path / "contexts", merged(contexts, option))
    assert_same_text(generate(trace.program, "--llvm-sample-profile", source), expected)
    assert "[" not in expected


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
@pytest.mark.parametrize("making, refining", [
    ((*WHOLE_CONTEXTS, "--csprof-merge-cold-context=false"), ()),
    (WHOLE_CONTEXTS, ("--csspgo-preinliner",)),
    (WHOLE_CONTEXTS, ("--csspgo-preinliner", "--gen-cs-nested-profile=0", "--trim-cold-profile")),
    (WHOLE_CONTEXTS, ("--csspgo-preinliner", "--use-context-cost-for-preinliner=false")),
    (WHOLE_CONTEXTS, (*WHOLE_CONTEXTS, "--csprof-max-cold-context-depth=2",
                      "--profile-summary-cutoff-hot=800000")),
    ((), ()),
    (("--ignore-stack-samples",), ("--trim-cold-profile", "--profile-summary-cold-count=5000")),
])
def test_refining_a_profile_equals_llvm_profgens(flags, making, refining):
    trace = record(build("calls.c", *flags), stacks=True)
    source = oracle(trace, *making).path
    options = "--llvm-sample-profile", source, "--format=text", "--show-density", *refining
    expected = profgen(trace.program, *options)
    result = profmill("generate", "--binary", trace.program, "-o", "-", *options)
    assert_same_text(result.stdout.split("Functions with density")[0], expected.text)
    assert expected.stdout in result.stdout + result.stderr
