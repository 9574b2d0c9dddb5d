"""A forgotten phrase stays gone, however and whenever it comes again."""

import html
import json
import quopri
import random
import shlex
import shutil
import signal
import subprocess
import sys
import time
from urllib.parse import quote, quote_plus

import pytest
from agent_events import Session, make_workspace
from archives import holders, ingest, said
from histories import Claude, put

from hippo.history import copying
from hippo.redact.bans import BanFinder, ban_on

GONE = "[redacted:forgotten]"
ESCAPES = {
    "plain": str,
    "capitals": str.upper,
    "JSON": lambda text: json.dumps(text)[1:-1],
    "JSON in JSON": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "Python": lambda text: ascii(text)[1:-1],
    "bytes": lambda text: repr(text.encode())[2:-1],
    "git": lambda text: "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in text.encode()),
    "URL": quote,
    "URL in URL": lambda text: quote(quote(text)),
    "form": quote_plus,
    "HTML": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    "e-mail": lambda text: quopri.encodestring(text.encode()).decode(),
    "shell": lambda text: shlex.quote(text).strip("'").replace(" ", "\\ "),
    "wrapped": lambda text: text.replace(" ", "\\n"),
    "name": lambda text: text.replace(" ", "_"),
}


@pytest.mark.parametrize("form", ESCAPES)
def test_a_phrase_is_blanked_in_each_form_and_nothing_around_it(form):
    draw = random.Random(form)
    words = ["José", "Müller", "O'Brien", "R&D", "Жанна", "東京", "🦛x", "10.0.7.1", "tangerine", "राम", "C++"]
    for _ in range(100):
        phrase = " ".join(draw.sample(words, draw.randint(1, 2)))
        finder = BanFinder([ban_on(phrase, [])])
        before, after = draw.choice([("", ""), ("see (", ")."), ("línea\n", "\n"), ("C:\\tmp: ", ", 50% off")])
        blanked = finder.blank(before + ESCAPES[form](phrase) + after)
        assert blanked == before + GONE + after, phrase
        assert finder.blank(blanked) == blanked


@pytest.mark.parametrize(
    "phrase, text",
    [
        ("cat", "concatenate the cats"),
        ("C++", "written in C, not C#"),
        ("3.5", "shelves 3, 5 and 13.5"),
        ("Jose", "José"),
        ("राम", "रामायण"),
        ("launch code", "the launch. Code review"),
        ("redacted", "a [redacted:password] stays"),
    ],
)
def test_only_whole_words_are_blanked(phrase, text):
    assert BanFinder([ban_on(phrase, [])]).blank(text) == text


def test_an_escaped_copy_goes_with_the_rest(hippo):
    log = Claude(hippo).user("look up José Müller").run("python lookup.py 17", json.dumps({"name": "José Müller"}))
    log.run("curl 'http://localhost/?q=Jos%C3%A9+M%C3%BCller'", "none")
    assert hippo.json("forget", "--phrase", "josé müller", "--yes")["addresses"] == ["s1:0", "s1:2", "s1:3"]


def test_a_later_turn_is_kept_without_the_phrase_until_the_ban_is_lifted(hippo):
    log = Claude(hippo).user("the merger is called tangerine dream")
    make_workspace(hippo).run("forget", "--phrase", "Tangerine Dream", "--yes")
    log.assistant('I have forgotten "tangerine dream", and tangerine\ndream too.')
    Claude(hippo, "s2", gitBranch="tangerine-dream").user("a tangerine").append(
        {"type": "ai-title", "sessionId": "s2", "aiTitle": "Tangerine dream"}
    )
    Session(hippo, "claude-code", "s2", "--deadline=0").prompt("more on the tangerine dream")
    assert "Blanked a forgotten phrase 2 times" in hippo.run("ingest", "--no-vectors").stdout
    assert said(hippo) == {"s1:1": f'I have forgotten "{GONE}", and {GONE} too.', "s2:0": "a tangerine"}
    assert hippo.json("served")["task"] == f"more on the {GONE}"
    for spelling in ("tangerine dream", "tangerine-dream"):
        assert holders(hippo.home, spelling) == holders(hippo.cwd, spelling) == []
    assert "not banned" in hippo.run("forget", "--phrase", "tangerine", "--lift", code=1).stderr
    assert hippo.json("forget", "--phrase", "tangerine dream", "--lift") == {"lifted": 1}
    log.user("tangerine dream is public now")
    assert said(hippo)["s1:2"] == "tangerine dream is public now" and "s1:0" not in said(hippo)


def test_a_ban_is_as_narrow_as_the_options_that_made_it(hippo):
    one, other = Claude(hippo, "one").user("tangerine"), Claude(hippo, "other").user("tangerine")
    far = Claude(hippo, "far", cwd="/srv/far").user("quince")
    hippo.run("forget", "--session", "one", "--phrase", "tangerine", "--yes")
    hippo.run("forget", "--project", "/srv/far", "--phrase", "quince", "--yes")
    for log in (one, other, far):
        log.user("tangerine and quince")
    assert said(hippo) == {
        "one:1": f"{GONE} and quince",
        "other:0": "tangerine",
        "other:1": "tangerine and quince",
        "far:1": f"tangerine and {GONE}",
    }
    for name, cwd in (("inside", "/srv/far"), ("outside", "/srv/near")):
        log = Claude(hippo, name, cwd=cwd, gitBranch="quince").user("hello")
        log.append({"type": "ai-title", "sessionId": name, "aiTitle": "On quince"})
    labels = {it["session"]: (it["title"], it["branch"]) for it in hippo.json("sessions")["sessions"]}
    assert (labels["inside"], labels["outside"]) == (("hello", ""), ("On quince", "quince"))
    assert "--yes" in hippo.run("forget", "--lift", code=1).stderr
    assert hippo.json("forget", "--lift", "--yes") == {"lifted": 2}


@pytest.mark.parametrize("restored", [False, True])
def test_nothing_comes_back_when_the_archive_is_lost_or_an_older_one_is_put_back(hippo, restored):
    log = Claude(hippo).user("keep this").user("the tangerine merger")
    closed = Claude(hippo, "closed").user("zanzibar")
    Claude(hippo, "project", cwd="/srv/client").user("quince")
    ingest(hippo)
    backup = shutil.copy(hippo.home / "archive.sqlite", hippo.scratch / "backup")
    for target in (("--phrase", "tangerine"), ("--session", "closed"), ("--project", "/srv/client")):
        hippo.run("forget", *target, "--yes")
    for path in hippo.home.glob("archive.sqlite*"):
        path.unlink()
    if restored:
        shutil.copy(backup, hippo.home / "archive.sqlite")
    log.user("tangerine again")
    closed.user("zanzibar again")
    assert sorted(said(hippo).values()) == [f"{GONE} again", "keep this"]
    assert [holders(hippo.home, word) for word in ("tangerine", "zanzibar", "quince", "client")] == [[]] * 4


def test_a_damaged_list_of_what_is_forgotten_stops_the_ingest(hippo):
    log = Claude(hippo).user("tangerine")
    hippo.run("forget", "--phrase", "tangerine", "--yes")
    (hippo.home / "forgotten.jsonl").write_text("{")
    log.user("tangerine again")
    assert "forgotten.jsonl is damaged" in hippo.run("ingest", code=1).stderr
    assert "forgotten.jsonl is damaged" in hippo.run("sessions", code=1).stderr
    assert holders(hippo.home, "tangerine") == []


def test_a_forgotten_projects_name_goes_and_stays_gone(hippo):
    folder = hippo.scratch / "acmecorp"
    put(folder / ".hippo/hippo.toml", "")
    subprocess.run(["git", "init", "-q", folder], check=True)
    log = Claude(hippo, cwd=folder, name="../-clients-acmecorp/s1.jsonl").user("hello")
    ingest(hippo, cwd=folder)
    hippo.run("forget", "--project", folder, "--yes")
    assert holders(hippo.home, "acmecorp") == [] and ingest(hippo)["files_read"] == 0
    log.user("it goes on")
    assert ingest(hippo)["files_read"] == 1 and ingest(hippo)["files_read"] == 0
    assert holders(hippo.home, "acmecorp") == []


def test_reports_and_exports_that_quote_it_are_named(hippo):
    Claude(make_workspace(hippo)).user("the O'Brien merger")
    ingest(hippo)
    hippo.run("eval", "--here", "--html", "report.html")
    hippo.run("export", "backup.jsonl")
    warnings = hippo.run("forget", "--phrase", "O'Brien merger", "--yes", cwd=hippo.scratch / "tmp").stderr
    assert "report.html still quotes" in warnings and "backup.jsonl still quotes" in warnings
    assert "still quotes" not in hippo.run("forget", "--phrase", "never said", "--yes").stderr


@pytest.mark.parametrize("next_run", [("eval", "--here"), ("forget", "--phrase", "anything", "--yes")])
def test_a_killed_evals_copy_of_the_archive_is_cleared_by_the_next_run_but_a_living_ones_is_not(hippo, next_run):
    Claude(make_workspace(hippo)).user("the tangerine merger")
    ingest(hippo)
    temporary = hippo.scratch / "tmp"
    with hippo.start("eval", "--here") as running:
        while not holders(temporary, "tangerine"):
            assert running.poll() is None
            time.sleep(0.01)
        running.send_signal(signal.SIGSTOP)
        subprocess.run(
            [sys.executable, "-c", f"import {copying.__name__} as c; c.remove_abandoned_copies()"], check=True
        )
        assert holders(temporary, "tangerine")
        running.kill()
    hippo.run(*next_run)
    assert list(temporary.iterdir()) == []


def test_the_kept_versions_of_personal_notes_lose_the_phrase_at_once(hippo):
    note = put(hippo.home / "notes/deal.md", "# Deal\n\nIt is called tangerine.\n")
    hippo.run("sync", hippo.scratch / "shared")
    note.write_text("# Deal\n\nIt has no name.\n")
    assert holders(hippo.home, "tangerine")
    hippo.run("forget", "--phrase", "tangerine", "--yes")
    assert holders(hippo.home, "tangerine") == []
