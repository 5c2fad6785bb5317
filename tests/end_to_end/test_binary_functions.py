"""Which function a piece of code belongs to, and where it is entered, for each compiler."""
import re
from collections import Counter

import pytest

from support import (LINES, PROBES, REPOSITORY, assert_same_text, build, cached, generate, oracle,
                     parse_profile, profgen, record, refusal, run, source_file, total_samples)
from support.binaries import entry_counts, function_symbols

CLONES = """
    #include <stdio.h>
    #include <stdlib.h>
    __attribute__((cold, noinline)) static void complain(long value) { srand(value); }
    __attribute__((noinline)) static long constant(long value, long limit) {
        if (value % 16 == 0)
            complain(value);
        for (long left = value % limit; left; left--)
            value = value * 31 % 1009;
        return value;
    }
    __attribute__((noinline)) static long by_address(const long *address) {
        long value = *address;
        if (value % 32 == 0)
            complain(value);
        return value * 7 % 13;
    }
    long partial(long value) {
        if (value % 3)
            return 1;
        for (long left = value % 5; left; left--)
            value += rand() % 3 + rand() % 5 + rand() % 7 + rand() % 9 + rand() % 11;
        return value;
    }
    int main(void) {
        for (long i = 0;; i++) {
            volatile long sum = constant(i, 5) + by_address(&i);
            sum += partial(sum) + partial(i);
        }
    }
"""


def assert_all_entries_count(trace, names):
    """Each of the functions has the entries of its own symbol and of its clones."""
    expected = Counter()
    for symbol, count in entry_counts(trace).items():
        if not symbol.endswith(".cold"):
            expected[symbol.split(".")[0]] += count
    text = generate(trace.program, trace.data)
    profile = parse_profile(text)
    targets = Counter()
    for function in profile.values():
        for instance in function.walk():
            for callees in instance.targets.values():
                targets.update(callees)
    for name in names:
        assert profile[name].head == targets[name] == expected[name] > 0, name
        assert profile[name].total > 0
    assert total_samples(text) == total_samples(oracle(trace).text)


@pytest.mark.parametrize("flags, symbols", [
    ((), [r"constant\.constprop\.0\.cold", r"by_address\.isra\.0\.cold", r"partial\.part\.0"]),
    (("-flto", "-flto-partition=max", "-fno-ipa-cp", "-fno-ipa-sra"),
     [r"constant\.lto_priv\.0\.cold"]),
], ids=["plain", "lto"])
def test_gcc_clones_keep_their_entries(flags, symbols):
    program = build(source_file("clones.c", CLONES), "-no-pie", *flags, compiler="gcc")
    for symbol in symbols:
        assert re.search(symbol, " ".join(function_symbols(program)))
    names = ["constant", "by_address", "complain"] + (["partial"] if not flags else [])
    assert_all_entries_count(record(program, samples=500), names)


COROUTINE = """
    #include <coroutine>
    struct Counter {
        struct promise_type {
            long value;
            Counter get_return_object() { return {handle::from_promise(*this)}; }
            std::suspend_always initial_suspend() { return {}; }
            std::suspend_always final_suspend() noexcept { return {}; }
            std::suspend_always yield_value(long next) { value = next; return {}; }
            void unhandled_exception() {}
        };
        using handle = std::coroutine_handle<promise_type>;
        handle coroutine;
    };
    __attribute__((noinline)) static long local(long value) {
        for (long left = value % 4; left; left--)
            value = value * 31 % 1009;
        return value;
    }
    __attribute__((noinline)) Counter count(long step) {
        for (long value = 0;; value += step)
            co_yield local(value);
    }
    int main(int argc, char **) {
        for (;;) {
            Counter counter = count(argc++);
            for (int i = 0; i < 9; i++)
                counter.coroutine.resume();
            counter.coroutine.destroy();
        }
    }
"""


def test_local_functions_and_coroutines_of_gcc_have_their_symbols_names():
    source = source_file("coroutine.cpp", COROUTINE)
    trace = record(build(source, "-std=c++20", "-no-pie", compiler="g++"), samples=300)
    entries = entry_counts(trace)
    (body,) = [name for name in entries if name.endswith(".actor")]
    text = generate(trace.program, trace.data)
    profile = parse_profile(text)
    for name in ["_ZL5locall", body]:
        assert profile[name].head == entries[name] > 0
    assert total_samples(text) == total_samples(oracle(trace).text)


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
@pytest.mark.parametrize("stacks", [False, True])
def test_coroutines_of_clang(flags, stacks):
    program = build(source_file("coroutine.cpp", COROUTINE), "-std=c++20", *flags)
    trace = record(program, stacks=stacks, samples=300)
    assert_same_text(generate(program, trace.data), oracle(trace).text)


TWINS = """
    #define TWIN(name) __attribute__((noinline)) long name(long value) { \\
        for (long left = value % 4; left; left--) value = value * 31 % 1009; return value; }
    TWIN(zeta)
    TWIN(alpha)
    int main(void) {
        for (volatile long i = 0;; i++)
            i += (zeta(i) & 1) + (i % 5 ? 0 : alpha(i + 1) & 1);
    }
"""


def folded_twins(linker):
    flags = ("-ffunction-sections", "-no-pie", f"-fuse-ld={linker}", "-Wl,--icf=all")
    trace = record(build(source_file("twins.c", TWINS), *LINES, *flags), samples=300)
    symbols = function_symbols(trace.program)
    assert symbols["zeta"] == symbols["alpha"]
    return trace


def test_functions_folded_by_lld():
    trace = folded_twins("lld-22")
    assert_same_text(generate(trace.program, trace.data), oracle(trace).text)


def test_functions_folded_by_gold_have_one_name():
    trace = folded_twins("gold")
    text = generate(trace.program, trace.data)
    (twin,) = [function for name, function in parse_profile(text).items() if name != "main"]
    assert twin.head == entry_counts(trace)[twin.name] > 0
    assert total_samples(text) == total_samples(oracle(trace).text) > twin.total > 0


@pytest.mark.parametrize("flags", [(), ("-flto", "-rdynamic")], ids=["plain", "lto"])
def test_functions_folded_by_gcc_keep_their_entries(flags):
    """One twin becomes a call to the other, and gets no addresses in the debug info."""
    source = source_file("lengths.c", """
        long first_length(long *list) { return list[1]; }
        long second_length(long *list) { return list[1]; }
        long (*volatile lengths[])(long *) = {first_length, second_length, second_length};
        int main(void) {
            for (long list[2] = {0, 1};; list[0]++)
                list[1] = lengths[list[0] % 3](list);
        }
    """)
    trace = record(build(source, "-no-pie", *flags, compiler="gcc"), samples=300)
    names = {"first_length", "second_length"}
    assert len(names & parse_profile(oracle(trace).text).keys()) == 1
    text = generate(trace.program, trace.data)
    profile = parse_profile(text)
    (targets,) = profile["main"].targets.values()
    for name in names:
        assert profile[name].head == targets[name] == entry_counts(trace)[name] > 0
    assert total_samples(text) == total_samples(oracle(trace).text)


def test_a_probe_without_a_descriptor_still_counts(tmp_path):
    trace = record(build("calls.c", *PROBES))
    image = trace.program.read_bytes()
    name = re.search(r"_ZL5clamp[\w.]+", oracle(trace).text)[0].encode()
    # A descriptor is a GUID, a checksum, and the name after its length.
    guid = image.index(bytes([len(name)]) + name) - 16
    (tmp_path / "program").write_bytes(image[:guid] + bytes(8) + image[guid + 8:])
    text = generate(tmp_path / "program", trace.data)
    assert total_samples(text) == total_samples(oracle(trace).text)
    assert f" {int.from_bytes(image[guid:guid + 8], 'little')}:" in text


RUST = """
    #![no_std]
    #![no_main]
    #[panic_handler]
    fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
    #[inline(never)]
    fn steps<const LIMIT: u64>(value: u64) -> u64 {
        (0..value % LIMIT).fold(value, |sum, step| sum.wrapping_mul(31) % 1009 + step)
    }
    #[no_mangle]
    extern "C" fn main() -> i32 {
        let mut sum = 1;
        for i in 0..u64::MAX { sum += steps::<3>(sum + i) + steps::<7>(i); }
        sum as i32
    }
"""


def rustc(source, *flags):
    command = ["/usr/bin/rustc", "-O", source, *flags, "-o", "program"]
    return cached("rustc", command, lambda folder: run(*command, cwd=folder)) / "program"


@pytest.mark.parametrize("flags", [("-g",), ("-Cdebuginfo=1", "-Csymbol-mangling-version=v0")])
def test_rust(flags):
    trace = record(rustc(REPOSITORY / "bench/workloads/ledger.rs", *flags), samples=500)
    expected = oracle(trace).text
    assert "ledger" in expected
    assert_same_text(generate(trace.program, trace.data), expected)


def assert_contexts_start_above(trace, start_up_names, tmp_path):
    """llvm-profgen loses the contexts above these frames, unless they are outside the binary."""
    sizes = re.findall(r"^(\w+) (\w+) \w (\S+)", run("nm", "-S", trace.program).stdout, re.M)
    spans = [range(int(start, 16), int(start, 16) + int(size, 16))
             for start, size, name in sizes if name in start_up_names]

    def move_outside(frame):
        return "\t7f0000000000" if any(int(frame[1], 16) in span for span in spans) else frame[0]

    script = tmp_path / "script"
    script.write_text(re.sub(r"^\t *(\w+)$", move_outside, trace.script.read_text(), flags=re.M))
    expected = profgen(trace.program, "--perfscript", script, "--format=text").text
    assert total_samples(expected) > 10 * total_samples(oracle(trace).text)
    assert_same_text(generate(trace.program, trace.data), expected)


def test_contexts_of_a_static_binary(tmp_path):
    program = build(source_file("twins.c", TWINS), *LINES, "-static")
    trace = record(program, stacks=True, samples=300)
    assert_contexts_start_above(trace, ["__libc_start_call_main"], tmp_path)


def test_contexts_of_rust(tmp_path):
    program = rustc(REPOSITORY / "bench/workloads/ledger.rs", "-g", "-Crelocation-model=static")
    assert_contexts_start_above(record(program, stacks=True, samples=500), ["main"], tmp_path)


def test_rust_with_line_tables_only_is_refused():
    # Debian's rustc is older than the setting, which does no more than this.
    code = rustc(source_file("steps.rs", RUST), "-g", "-Cpanic=abort", "--emit=llvm-ir").read_text()
    code = code.replace("emissionKind: FullDebug", "emissionKind: LineTablesOnly")
    trace = record(build(source_file("steps.ll", code)), samples=300)
    assert "-C debuginfo=1" in refusal(trace.program, trace.data)
