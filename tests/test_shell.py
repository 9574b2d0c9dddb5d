"""The one reader of shell scripts, against a real shell where that can judge."""

import random
import shutil
import subprocess

import pytest

from hippo.agents.shell import readings, simple_commands


def lines(script):
    return [" ".join(command.words) for command in simple_commands(script) if command.words != [""]]


@pytest.mark.parametrize(
    "script, expected",
    [
        ("a && b || c; d | e |& f & g\r\nh", list("abcdefgh")),
        ("(a; { b; }) > out 2>&1; if c; then d; elif e; then f; else g; fi", list("abcdefg")),
        ("for x in 1; do a; done; while ! b; do c; done", ["for x in 1", *"abc"]),
        ("X=1 Y='a b' a 2>/dev/null Z=2 \\\n -v", ["a Z=2 -v"]),
        ("a # it's; b\nc#d", ["a", "c#d"]),
        ("echo 'a; b' \"c && \\\"d\" e\\;f $'g\\'; h'", ["echo a; b c && \"d e;f g\\'; h"]),
        ("echo '<<END'\na", ["echo <<END", "a"]),
        ("a <<'END' <<-B && b\nit's; c\nEND\n\td\n\tB\ne <<< 'f'", ["a", "b", "e"]),
        ("a \"$(b <<'E'\nit's \"; c)\nE\n)\" && d", ["b", "a $(b <<'E'\nit's \"; c)\nE\n)", "d"]),
        ("x=$(a) `b` <(c) $((1 << 2)) ${d:-;}\ne", ["a", "b", "c", "`b` <(c) $((1 << 2)) ${d:-;}", "e"]),
        ("x=(a b); c", ["c"]),
        ("sudo -E /bin/bash -euo pipefail -c 'a; sh -lc \"b 1\"' name; eval 'c; d'", ["a", "b 1", "c", "d"]),
        ("bash script.sh -c x", ["bash script.sh -c x"]),
        ("case $x in 1) a;; esac; iffy; done_", ["case $x in 1", "a", "iffy", "done_"]),
        ("a; b 'open; c", ["a", "b "]),
    ],
)
def test_a_scripts_commands(script, expected):
    assert lines(script) == expected


@pytest.mark.parametrize(
    "script, is_commit",
    [
        ("/usr/bin/git -C 'my dir' -c a=b --no-pager commit", True),
        ("sudo -u me env -i A=b timeout -s KILL 5 nice -n 3 git commit", True),
        ("xargs -0 command git commit", True),
        ("mise exec -- git commit", True),
        ("command -v git commit", False),
        ("echo git commit", False),
        ("sudo echo git commit", False),
        ("git -C commit status", False),
    ],
)
def test_a_command_is_seen_through_its_launchers(script, is_commit):
    (command,) = simple_commands(script)
    assert (["git", "commit"] in readings(command.words)) == is_commit


@pytest.mark.parametrize(
    "script, waits",
    [
        ("a && z", True),
        ("a &&\n x | y && (cd d; z)", True),
        ("bash -c 'x && a' && z", True),
        ("if a; then x; z; fi", True),
        ("set -e; a; z", True),
        ("set -o pipefail; a | x && z", True),
        ("a || { echo no; exit 1; }; z", True),
        ("a; z", False),
        ("a | x && z", False),
        ("a || x && z", False),
        ("x || a && z", False),
        ("! a && z", False),
        ("a & z", False),
        ("set -e; set +e; a; z", False),
        ("if a; then x; else z; fi", False),
        ("echo $(a) && z", False),
    ],
)
def test_whether_a_command_waits_for_anothers_success(script, waits):
    commands = simple_commands(script)
    places = {command.words[0]: at for at, command in enumerate(commands)}
    assert bool(commands[places["z"]].given >> places["a"] & 1) == waits


def random_script(rng, names, depth=0):
    def part():
        if depth > 1 or rng.random() < 0.7:
            return f"{rng.choice(['', '', '', '! '])}run {next(names)} {rng.choice('001')}"
        inner = [random_script(rng, names, depth + 1) for _ in range(3)]
        return rng.choice(["( {} )", "{{ {}; }}", "if {}; then {}; else {}; fi"]).format(*inner)

    script = part()
    for _ in range(rng.randrange(4)):
        joint, following = rng.choice([" && ", " && ", " || ", "; ", "\n", " | "]), part()
        script += joint + (following.removeprefix("! ") if joint == " | " else following)
    return script


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_whatever_is_known_to_have_succeeded_did_so_in_bash():
    rng = random.Random(1)
    claims = 0
    for _ in range(300):
        script = rng.choice(["", "", "set -o pipefail; "]) + random_script(rng, iter(range(10_000)))
        done = subprocess.run(["bash", "-c", f"run() {{ echo $1 >&2; return $2; }}; {script}"], capture_output=True)
        ran = done.stderr.decode().split()
        commands = simple_commands(script)
        known = {at for at, command in enumerate(commands) if command.decides and not done.returncode}
        for command in commands:
            if command.words[1] in ran:
                known |= {at for at in range(len(commands)) if command.given >> at & 1}
        runs = [commands[at].words for at in known if commands[at].words[0] == "run"]
        assert all(name in ran and code == "0" for _, name, code in runs), script
        claims += len(runs)
    assert claims > 200


def test_any_text_is_read_to_its_end():
    rng = random.Random(2)
    pieces = [*"()<>{}&|;'\"`$\\#=! \n\r2é", "<<", "$(", "if ", "then ", "fi", "do ", "done", "sh -c ", "eval ", "a"]
    scripts = ["".join(rng.choices(pieces, k=rng.randrange(30))) for _ in range(5000)]
    for script in [*scripts, *(piece * 5000 for piece in (*pieces, "a||", '"$(', "sudo -a "))]:
        assert all(command.words for command in simple_commands(script)), script
