"""What every command shares: help, version, suggestions and the forms of an option."""
import re

import pytest
from support import PROFMILL, REPOSITORY, profmill, run

COMMANDS = re.findall(r"^  ([a-z]+)  ", profmill("--help").stdout, re.MULTILINE)
PROFILE = "main:30:1\n 1: 30\n"


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text))


def test_no_arguments_give_the_overview():
    assert {"generate", "merge", "inspect"} <= set(COMMANDS)
    assert profmill(status=2).stderr == profmill("--help").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_short_and_leads_with_an_example(command):
    text = profmill(command, "--help").stdout
    assert text.startswith(f"  profmill {command} ")
    assert f"\nUsage: profmill {command} " in text
    assert len(text.splitlines()) <= 60
    hidden = profmill(command, "--help-hidden").stdout
    assert max(map(len, hidden.splitlines())) <= 120
    assert options_in(text) <= options_in(hidden)
    assert profmill("help", command).stdout == text


def test_version_is_that_of_the_changelog():
    version = re.search(r"^## (\S+)", (REPOSITORY / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    for words in ["--version"], ["merge", "--version"]:
        assert profmill(*words).stdout == f"profmill {version}\n"


@pytest.mark.parametrize("words, message", [
    (["genrate"], "unknown command 'genrate'; did you mean 'generate'?"),
    (["gen"], "did you mean 'generate'?"),
    (["frobnicate"], "'profmill --help' lists the commands"),
    (["generate", "--binray=x"], "unknown option --binray; did you mean --binary?"),
    (["generate", "--thread", "2"], "did you mean --threads?"),
    (["generate", "--zzzzzzzzzzzz"], "unknown option --zzzzzzzzzzzz\n"),
    (["generate", "--binary"], "--binary needs a value: FILE"),
    (["generate", "--format=yaml"], "--format: 'yaml' is not one of"),
    (["generate", "--use-lbr=maybe"], "--use-lbr: 'maybe' is neither true nor false"),
    (["generate", "--pid=-1"], "--pid: '-1' is not a whole number of zero or more"),
    (["generate", "--pid=99999999999999999999"], "is too large"),
    (["show", "--threads=-1", "x"], "--threads must be between 1 and"),
])
def test_wrong_usage_is_named(words, message):
    result = profmill(*words, status=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("words", [
    ["--text", "--output=out"], ["-text", "-output", "out"], ["--format", "text", "-o=out"],
    ["--text=1", "--use_md5=False", "-o", "out"], ["--text", "--binary=0", "-o", "out", "--"],
])
def test_forms_of_an_option(words, tmp_path):
    (tmp_path / "in").write_text(PROFILE)
    profmill("merge", *words, "in", cwd=tmp_path)
    assert (tmp_path / "out").read_text() == PROFILE


def test_a_full_standard_output_is_a_failure():
    with open("/dev/full", "w") as full:
        assert "standard output" in profmill("--help", stdout=full, status=1).stderr


def completions(*words):
    script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _profmill "$1";'
              'echo "${COMPREPLY[@]}"')
    return run("bash", "-c", script, "-", REPOSITORY / "packaging/completion.bash", PROFMILL,
               *words).stdout.split()


def test_completion():
    assert sorted(completions("")) == sorted(COMMANDS)
    assert completions("ge") == ["generate"]
    assert completions("generate", "--skip-sym") == ["--skip-symbolization"]
    assert "--output" in completions("merge", "--out")
    assert completions("merge", "some") == []


def test_manual_page_names_every_command_and_only_real_options():
    page = run("man", "--warnings", "-l", REPOSITORY / "packaging/profmill.1",
               env={"MANWIDTH": "200", "LC_ALL": "C"})
    assert page.stderr == ""
    for command in COMMANDS:
        synopsis = re.search(rf"^ +{command} .*", page.stdout, re.MULTILINE)[0]
        assert options_in(synopsis) <= options_in(profmill(command, "--help").stdout)
    shared = page.stdout.split("OPTIONS OF EVERY COMMAND")[1].split("EXIT STATUS")[0]
    assert options_in(shared) <= options_in(profmill("show", "--help").stdout)
