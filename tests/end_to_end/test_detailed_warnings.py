"""--show-detailed-warning prints llvm-profgen's lines about ranges and return addresses."""
import random
import re

import pytest
from support import LINES, PROBES, build, profgen, profmill, record

TOPICS = re.compile(r"\]: |are from ranges|[Tt]runcated stack sample")


def findings(stderr):
    return sorted(line for line in stderr.splitlines() if TOPICS.search(line))


def damage(script):
    """Leaves out some branches, and moves some addresses of branches and chains by a few bytes."""
    chance = random.Random(1)

    def moved(match):
        shift = chance.choice([1, 2, 3, 4, 5, -300]) if chance.random() < 0.01 else 0
        return f"{int(match[0], 16) + shift:x}"

    lines = []
    for line in script.splitlines(True):
        if "MMAP" not in line:
            line = re.sub(r" 0x\S+ ", lambda m: m[0] if chance.random() < 0.99 else "", line)
            line = re.sub(r"[0-9a-f]{8,}", moved, line)
        lines.append(line)
    return "".join(lines)


@pytest.mark.parametrize("flags, stacks, options", [
    (LINES, False, []), (LINES, True, []), (PROBES, True, ["--threads=3"]),
], ids=["flat", "lines", "probes"])
def test_lines_equal_the_oracle(flags, stacks, options, tmp_path):
    trace = record(build("calls.c", *flags), stacks=stacks)
    script = tmp_path / "damaged.script"
    script.write_text(damage(trace.script.read_text()))
    expected = findings(profgen(trace.program, "--perfscript", script, "--skip-symbolization",
                                "--show-detailed-warning").stderr)
    for words in "instruction boundary", "cross function", "too far", *["return address"] * stacks:
        assert any(words in line for line in expected)

    command = ["count", "--binary", trace.program, "-o", tmp_path / "out", script, *options]
    assert findings(profmill(*command, "--show-detailed-warning").stderr) == expected
    assert findings(profmill(*command).stderr) == []
