"""--use-lbr=false, from a recording that the real perf makes to a Clang build."""
import re

import pytest
from support import LINES, PROFMILL, PROGRAMS, build, cached, generate, parse_profile, profmill, run

# A sample in an unrolled loop would count several times.
FLAGS = (*LINES, "-fno-unroll-loops")


@pytest.fixture(scope="module")
def program():
    return build("calls.c", *FLAGS)


def recording(program, *options):
    command = ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "10000", "-o", "perf.data",
               *options, program, "1000000"]
    return cached("perf", command, lambda folder: run(*command, cwd=folder)) / "perf.data"


def samples_by_symbol(data, program):
    """As perf itself attributes them."""
    lines = run("perf", "script", "-f", "-G", "-F", "ip,sym,dso", "-i", data).stdout.splitlines()
    symbols = [line.split()[1] for line in lines if line.endswith(f"({program})")]
    return {symbol: symbols.count(symbol) for symbol in set(symbols)}


@pytest.mark.parametrize("options", [[], ["-g"], ["-z"]], ids=str)
def test_each_function_gets_the_samples_that_perf_gives_it(program, options):
    data = recording(program, *options)
    functions = parse_profile(generate(program, "--use-lbr=false", data))
    expected = {name: count for name, count in samples_by_symbol(data, program).items()
                if "@plt" not in name and name not in ("[unknown]", "_start")}
    assert sum(expected.values()) > 200
    totals = {name: function.total for name, function in functions.items() if function.total}
    assert totals == expected


@pytest.mark.parametrize("options", [[], ["-g"], ["-z"]], ids=str)
def test_without_the_option_the_error_names_it(program, options, tmp_path):
    result = profmill("generate", "--binary", program, "-o", tmp_path / "out",
                      recording(program, *options), status=1)
    assert "--use-lbr=false" in result.stderr and "perf record -b" in result.stderr


def test_clang_applies_the_profile(program, tmp_path):
    (tmp_path / "perf.data").symlink_to(recording(program))
    run(PROFMILL.parent / "drop-in/create_llvm_prof", f"--binary={program}", "--out=code.prof",
        "--use_lbr=false", cwd=tmp_path)
    remarks = run("clang-22", "-O2", "-g", *FLAGS, "-fprofile-sample-use=code.prof",
                  "-Rpass-analysis=sample-profile", PROGRAMS / "calls.c", "-o", "optimized",
                  cwd=tmp_path).stderr
    applied = set(re.findall(r"Applied (\d+) samples from profile \(offset: ([\d.]+)\)", remarks))
    body = parse_profile((tmp_path / "code.prof").read_text())["serve"].body
    hottest = max(body, key=body.get)
    assert (str(body[hottest]), hottest) in applied
    assert run(tmp_path / "optimized", "1000").stdout == run(program, "1000").stdout
