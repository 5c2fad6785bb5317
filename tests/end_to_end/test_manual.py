"""The recipes of the manual work as they are written, and its links and options are real."""
import os
import re
import shutil

import pytest
from support import LINES, PROFMILL, PROGRAMS, REPOSITORY, build, oracle, profmill, record, run
from support.traces import RECORDER, recorder_plugin

pytestmark = pytest.mark.release_only


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
RECIPES = [block for block in shell_blocks("README.md") + shell_blocks("docs/getting-a-profile.md")
           if "perf record" in block]
PATH = f"{PROFMILL.parent}:{os.environ['PATH']}"

# The recorder stands in for the hardware that `perf record -b` needs.
PRELUDE = f"""
clang() {{ clang-22 "$@"; }}
perf() {{
    objcopy -O binary -j .text server plain.text
    [[ $* == *" -b "* ]] || {{ command perf record -N -o perf.data "${{@:2}}"; return; }}
    [[ $* == *--call-graph* ]] && stacks=1 || stacks=0
    "{RECORDER}" stacks=$stacks samples=3000 -- ./server
}}
"""


@pytest.mark.parametrize("recipe", RECIPES, ids=range(len(RECIPES)))
def test_recipe_changes_the_code(recipe, tmp_path):
    shutil.copy(PROGRAMS / "calls.c", tmp_path / "server.c")
    shutil.copy(REPOSITORY / "bench/workloads/ledger.rs", tmp_path / "server.rs")
    run("bash", "-e", "-c", f"{PRELUDE}{recipe}objcopy -O binary -j .text server optimized.text",
        cwd=tmp_path, env={"PATH": PATH, "LBRSIM_PLUGIN": recorder_plugin()})
    assert (tmp_path / "optimized.text").read_bytes() != (tmp_path / "plain.text").read_bytes()


@pytest.mark.parametrize("example", shell_blocks("docs/commands.md"),
                         ids=lambda example: example.split()[1])
def test_example_of_a_command_runs(example, tmp_path):
    trace = record(build("calls.c", *LINES, name="server"))
    profile = oracle(trace, format="extbinary").path
    files = {"server": trace.program, "releases/server": trace.program, "perf.data": trace.data,
             "traces/monday/perf.data": trace.data, "nights/monday.prof": profile,
             **dict.fromkeys(re.findall(r"[\w-]+\.prof", example), profile)}
    for name, source in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / name)
    profmill("count", "--binary=server", "-o", "sunday.counts", "perf.data", cwd=tmp_path)
    run("bash", "-e", "-o", "pipefail", "-c", example, cwd=tmp_path, env={"PATH": PATH})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
    for command, words in re.findall(r"profmill ([a-z]+)( -[^`|;\n]*)", text.replace("\\\n", "")):
        for option in re.findall(r" (--[\w-]+)", words):
            assert "unknown" not in profmill(command, option, status=None).stderr, option
