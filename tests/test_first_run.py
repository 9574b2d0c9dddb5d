"""What a new user meets: a bare `hippo`, help, completion, colour and pipes."""

import os
import pty
import re
from contextlib import suppress

import pytest
from histories import Claude, Codex

from hippo.cli.main import COMMANDS


def on_a_terminal(hippo, *arguments, **env):
    ours, theirs = pty.openpty()
    shown = b""
    with hippo.start(*arguments, stdout=theirs, env=os.environ | {"TERM": "xterm"} | env):
        os.close(theirs)
        with suppress(OSError):  # how a closed terminal ends
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_with_no_history_it_says_where_it_looked_and_writes_nothing(hippo):
    shown = hippo.run().stdout
    assert f"none found in {hippo.claude / 'projects'}" in shown and "hippo setup" in shown
    assert not hippo.home.exists() and not list(hippo.cwd.iterdir())


def test_it_names_setup_until_that_is_done(hippo):
    Claude(hippo).user("why is the kiln cold")
    Codex(hippo).user("order more clay")
    shown = hippo.run().stdout
    assert shown.count("1 transcript (") == 2
    assert "hippo setup" in shown
    hippo.write("README.md", "# Kiln\n")
    hippo.run("setup", "--yes")
    shown = hippo.run().stdout
    assert "2 turns" in shown and "claude-code, codex" in shown and "hippo setup" not in shown
    assert "s1:0" in hippo.run("recall", "kiln cold").stdout


@pytest.mark.parametrize("command", [*COMMANDS, "hooks install", "hooks uninstall"])
def test_every_commands_help_has_an_example(hippo, command):
    assert re.search(r"Examples?\b.*:\n +.*hippo", hippo.run(*command.split(), "--help").stdout)


def listed_under_headings(help):
    groups = re.findall(r"(?m)^(\w[^\n]*):\n((?:  .*\n)+)", help)
    return {heading: re.findall(r"(?m)^  (\S+)", rows) for heading, rows in groups}


def test_help_lists_every_command_once_and_the_daily_ones_first(hippo):
    shown = hippo.run("--help").stdout
    groups = listed_under_headings(shown)
    del groups["Options"]
    assert sorted(name for names in groups.values() for name in names) == sorted(COMMANDS)
    assert next(iter(groups.values()))[0] == "recall"
    assert shown.isascii() and "\x1b" not in shown and "...\n" not in shown.partition("\n")[2]


def test_evals_help_groups_all_its_options(hippo):
    groups = listed_under_headings(hippo.run("eval", "--help").stdout)
    assert groups["Options"] == ["-h,"]
    assert groups["Write the report"] == ["--json", "--html", "--junit", "--trec"]


def test_colour_is_for_terminals_that_want_it(hippo):
    Claude(hippo).user("why is the kiln cold")
    arguments = ("recall", "kiln", "--words")
    assert "\x1b[" in on_a_terminal(hippo, *arguments)
    plain = [on_a_terminal(hippo, *arguments, NO_COLOR="1"), on_a_terminal(hippo, *arguments, TERM="dumb")]
    for shown in (*plain, hippo.run(*arguments).stdout):
        assert "kiln" in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    "arguments", [(), ("--help",), ("recall", "kiln", "--words"), ("hooks", "install", "--agent=codex")]
)
def test_a_closed_pipe_is_quiet(hippo, arguments):
    Claude(hippo).user("why is the kiln cold")
    reading, writing = os.pipe()
    os.close(reading)
    with hippo.start(*arguments, stdout=writing) as process:
        os.close(writing)
        assert process.stderr.read() == "" and process.wait() == 0


@pytest.mark.parametrize(
    ("line", "offered"), [("hippo re", {"recall", "remember"}), ("hippo hooks ", {"install", "uninstall"})]
)
def test_the_shell_completes_commands(hippo, line, offered):
    asking = {"_HIPPO_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": line.count(" ")}
    assert offered <= set(hippo.run(env=asking).stdout.split())
    assert "--install-completion" in hippo.run("--help").stdout
