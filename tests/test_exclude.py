"""`exclude` means out: patterns as people write them, and every copy of what they name."""

import hashlib
import json
import random
import shutil
import unicodedata
from pathlib import Path

import pytest
from agent_events import RELAY_PROMPT, Session, make_workspace
from archives import holders, ingest, said
from histories import Claude, put
from test_projects import clone, from_starter, git, here, lost_folders, repository, rollout

from hippo.history.store.opening import open_archive
from hippo.settings.exclude_patterns import Patterns, with_variables

LEDGER = "git@example.org:bank/ledger.git"


def exclude(hippo, *patterns):
    hippo.configure(encoder="", token_encoding="", exclude=[str(pattern) for pattern in patterns])


def archived(hippo):
    return sorted({address.partition(":")[0] for address in said(hippo)})


def hidden(hippo, *patterns):
    """The last names of the folders that every read leaves out."""
    with open_archive(hippo.home / "archive.sqlite", tuple(map(str, patterns))) as archive:
        ids = archive.exclusion.hidden_places()
        return sorted(Path(place.cwd).name for place in archive.places.all() if place.id in ids)


def names(pattern, folder):
    values = {"HOME": str(Path.home()), "JOBS": "~/jobs"}
    return Patterns([with_variables(pattern, lambda name: values.get(name, ""))]).name(str(folder))


@pytest.mark.parametrize(
    "pattern",
    [
        *(
            "$HOME/jobs/bank",
            "${JOBS}/bank",
            "${UNSET:-$HOME/jobs}/bank",
            "%HOME%/jobs/bank",
            "  ~/jobs/bank ",
            "'bank'",
        ),
        *("~/jobs/bank/", "~/jobs/bank/*", "~/jobs/bank/**", "~/jobs/bank/**/*", "~//jobs/./x/../bank", "~/**/bank"),
        *("~/jobs/**/bank", "**/bank/**", "~/jobs/{law, bank}", "{~/jobs/bank,/srv}", "~/j*/b?n[kq]", "~/Jobs/BANK"),
        *("./jobs/bank", "../bank", "jobs/bank", r"~\jobs\bank", r"jobs\bank\*", "/srv/law, ~/jobs/bank"),
        *("~/link/bank", "~/link/b*nk", "~/li*/bank", "link/bank", "~/link/**/bank", "~/shortcuts", "~/shortcuts/*"),
    ],
)
def test_a_pattern_as_people_write_it(pattern):
    home = Path.home()
    (home / "jobs/bank").mkdir(parents=True)
    (home / "link").symlink_to(home / "jobs")
    (home / "shortcuts").mkdir()
    (home / "shortcuts/b").symlink_to(home / "jobs/bank")
    assert all(names(pattern, home / folder) for folder in ("jobs/bank", "jobs/bank/gone/api", "link/bank"))
    assert not any(names(pattern, home / folder) for folder in ("jobs", "jobs/banking", "jobs/riverbanks"))


def test_a_folders_own_path_always_names_it(monkeypatch, scratch):
    monkeypatch.setenv("HOME", str(scratch / "[me] {a,b}"))
    pieces = ["[id]", "{a,b}", "{{name}}", "(old)", "@(x)", "!(x)", "[", "}", "é", "İ", "ß", " x", "a,b", "-", "1", "/"]
    chance = random.Random(4)
    for _ in range(300):
        name = "a" + "".join(chance.sample(pieces, k=3)) + "z"
        folder = unicodedata.normalize(chance.choice(["NFC", "NFD"]), f"{Path.home()}/{name}/client-a")
        for pattern in (f"~/{name}", f"$HOME/{name}/client-*", f"{name}/client-{{a,b}}"):
            assert names(pattern, folder), pattern
        assert not names(f"~/{name}/client-b", folder)
    assert names(r"/srv/\$id", "/srv/$id") and names(r"/srv/my\ bank", "/srv/my bank") and names("c:/a", r"C:\a\b")


@pytest.mark.parametrize("pattern", ["$UNSET/bank", "${UNSET}", "$(pwd)/bank", "~jobs/bank", ".", "{1..999}"])
def test_a_pattern_that_cannot_be_understood_lets_nothing_in(hippo, pattern):
    exclude(hippo, pattern)
    Claude(hippo).user("confidential")
    assert pattern in hippo.run("ingest", code=1).stderr
    assert holders(hippo.home, "confidential") == []


def test_a_variable_holds_where_it_is_not_set(hippo):
    exclude(hippo, "$CLIENTS/bank")
    hippo.run("ingest", env={"CLIENTS": "/srv/clients"})
    Claude(hippo, "bank", cwd="/srv/clients/bank").user("confidential")
    Claude(hippo, "open", cwd="/srv/bank").user("for all")
    assert archived(hippo) == ["open"]


@pytest.mark.parametrize("pattern", ["~/jobs", "~/jobs/*/2026", "~/**/ledger", "2026"])
def test_the_clones_of_a_repository_deep_in_an_excluded_folder(hippo, pattern):
    repository(hippo.cwd, LEDGER)
    clone(hippo, "user/jobs/bank/2026/ledger", LEDGER)
    for number in range(400):
        (Path.home() / f"jobs/a{number}").mkdir()
    git(hippo.cwd, "worktree", "add", "-q", hippo.scratch / "side")
    folders = [hippo.cwd, hippo.scratch / "side", clone(hippo, "local"), from_starter(hippo, "no-remote")]
    folders += [from_starter(hippo, "fork", "example.org:me/ledger", LEDGER), clone(hippo, "ssh", "work:bank/ledger")]
    for folder in folders:
        Claude(hippo, folder.name, cwd=folder).user("confidential")
    Claude(hippo, "sibling", cwd=from_starter(hippo, "sibling", "example.org:shop/ledger")).user("for all")
    exclude(hippo, pattern)
    assert archived(hippo) == ["sibling"] and holders(hippo.home, "confidential") == []


def test_a_sibling_from_the_same_starter_is_not_excluded(hippo):
    starter = "example.org:vendor/starter"
    Claude(hippo, "starter", cwd=repository(hippo.cwd, starter)).user("one")
    for name in ("bakery", "clinic"):
        Claude(hippo, name, cwd=clone(hippo, name, starter)).user("two")
    ingest(hippo)
    for name in ("bakery", "clinic"):
        git(hippo.scratch / name, "remote", "rename", "origin", "upstream")
        git(hippo.scratch / name, "remote", "add", "origin", f"example.org:{name}/site")
    assert hidden(hippo, "bakery") == ["bakery"]


def test_clones_stay_out_when_the_excluded_folder_or_they_are_gone(hippo):
    repository(hippo.cwd, LEDGER)
    bank = clone(hippo, "bank", LEDGER)
    review = clone(hippo, "review", LEDGER)
    git(bank, "worktree", "add", "-q", hippo.scratch / "side")
    shutil.rmtree(hippo.scratch / "side")
    exclude(hippo, bank)
    Claude(hippo, "side", cwd=hippo.scratch / "side/src").user("confidential")
    Claude(hippo, "first", cwd=review).user("confidential")
    ingest(hippo)
    git(bank, "remote", "set-url", "origin", "example.org:merged/books")
    Claude(hippo, "renamed", cwd=hippo.cwd).user("confidential")
    ingest(hippo)
    shutil.rmtree(bank), shutil.rmtree(review)
    hippo.run("forget", "--project", bank, "--yes")
    Claude(hippo, "late", cwd=review / "src").user("confidential")
    Claude(hippo, "new", cwd=clone(hippo, "new", "example.org:merged/books")).user("confidential")
    assert ingest(hippo, "--full")["excluded"] == 5 and holders(hippo.home, "confidential") == []


def test_what_was_archived_is_hidden_once_an_excluded_clone_is_seen(hippo):
    repository(hippo.cwd, LEDGER)
    Claude(hippo, "first").user("one")
    Claude(hippo, "open", cwd="/srv/open").user("two")
    exclude(hippo, "client-*")
    ingest(hippo)
    assert hidden(hippo, "client-*") == []
    rollout(hippo, "t1", "/gone/client-bank", LEDGER)
    ingest(hippo)
    assert (hidden(hippo, "client-*"), hidden(hippo)) == (["project"], [])


def test_an_excluded_subfolder_is_out_in_every_checkout(hippo):
    repository(hippo.cwd)
    git(hippo.cwd, "worktree", "add", "-q", hippo.scratch / "side")
    exclude(hippo, hippo.cwd / "src")
    for top in (hippo.scratch / "side", clone(hippo, "second")):
        Claude(hippo, top.name, cwd=top).user("for all")
        Claude(hippo, f"{top.name}-src", cwd=top / "src").user("confidential")
    assert archived(hippo) == ["second", "side"]


def test_another_machines_clone_is_not_taken_in(hippo):
    repository(hippo.cwd, LEDGER)
    log = Claude(hippo, cwd=clone(hippo, "theirs", "https://example.org/bank/ledger")).user("confidential")
    export = hippo.write("../other.jsonl", hippo.run("export", env={"HIPPO_HOME": hippo.scratch / "other"}).stdout)
    log.path.unlink()
    shutil.rmtree(hippo.scratch / "theirs")
    exclude(hippo, hippo.cwd)
    assert ingest(hippo, export)["excluded"] == 1 and holders(hippo.home, "confidential") == []


def test_hashed_folders_are_found_and_one_that_is_not_is_kept_out(hippo):
    exclude(hippo, "~/jobs/client-*")
    for name in ("jobs/client-bank/api", "code/kiln"):
        (Path.home() / name).mkdir(parents=True)
    for name in ("jobs/client-bank/api", "jobs/client-gone", "code/kiln"):
        hashed = hashlib.sha256(str(Path.home() / name).encode()).hexdigest()
        message = {"id": "m1", "type": "user", "content": name}
        document = {"sessionId": Path(name).name, "projectHash": hashed, "messages": [message]}
        put(Path.home() / f".gemini/tmp/{hashed}/chats/session-1.json", json.dumps(document, indent=2))
    warned = hippo.run("ingest").stderr
    assert "gemini-client-gone cannot be told" in warned and archived(hippo) == ["gemini-kiln"]


@pytest.mark.parametrize(("pattern", "is_recorded"), [("~/bank/*", False), ("$UNSET", False), ("~/law", True)])
def test_a_hook_records_no_prompt_in_a_clone_of_an_excluded_project(hippo, pattern, is_recorded):
    repository(make_workspace(hippo).cwd, LEDGER)
    clone(hippo, "user/bank/ledger", LEDGER)
    exclude(hippo, pattern)
    assert "red lever" in Session(hippo, "claude-code", "s1", "--deadline=0").prompt(RELAY_PROMPT)
    assert ("power cut" in (hippo.cwd / ".hippo/sessions/s1.json").read_text()) == is_recorded


def test_an_adopted_fork_is_out_with_its_project_until_that_is_undone(hippo):
    repository(hippo.cwd, LEDGER)
    fork = from_starter(hippo, "fork", "example.org:me/sums")
    Claude(hippo, cwd=fork).user("one")
    hippo.run("projects", "adopt", "--yes", fork)
    assert hidden(hippo, hippo.cwd) == ["fork"]
    hippo.run("projects", "adopt", "--undo")
    assert hidden(hippo, hippo.cwd) == []


def test_joining_does_not_get_round_exclude(hippo):
    lost_folders(hippo)
    private = repository(hippo.scratch / "private")
    ingest(hippo)
    exclude(hippo, "/gone/a", "private")
    hippo.run("projects", "adopt", "--yes")
    assert here(hippo) == ["by-commit", "by-remote"]
    assert "exclude" in hippo.run("projects", "adopt", "--yes", "/gone/a", code=1).stderr
    assert "exclude" in hippo.run("projects", "adopt", "--yes", cwd=private, code=1).stderr


def test_forgetting_a_project_drops_its_paths_but_not_an_excluded_ones(hippo):
    bank = repository(hippo.scratch / "bank", LEDGER)
    for folder in (repository(hippo.cwd, "example.org:me/pottery"), clone(hippo, "second"), bank):
        Claude(hippo, folder.name, cwd=folder).user("one")
    ingest(hippo)
    with open_archive(hippo.home / "archive.sqlite", (str(bank),)) as archive:
        archive.places.forget(str(hippo.cwd), archive.exclusion.covers)
        archive.places.forget(str(bank), archive.exclusion.covers)
    noted = (hippo.home / "checkouts.json").read_text()
    assert [name in noted for name in ("pottery", "second", "ledger")] == [False, False, True]


def test_an_excluded_projects_worktree_stays_out_once_it_is_gone(hippo):
    repository(hippo.cwd)
    worktree = hippo.scratch / "side"
    git(hippo.cwd, "worktree", "add", str(worktree))
    hippo.configure(encoder="", exclude=[str(hippo.cwd)])
    Claude(hippo, "seen", cwd=worktree).user("confidential")
    ingest(hippo)
    git(hippo.cwd, "worktree", "remove", str(worktree))
    Claude(hippo, "unseen", cwd=worktree / "src").user("confidential too")
    assert ingest(hippo, "--full")["excluded"] == 2
    assert holders(hippo.home, "confidential") == []
    hippo.configure(encoder="", exclude=["another"])
    ingest(hippo, "--full")
    assert here(hippo) == ["seen", "unseen"]


def test_a_folder_that_was_gone_before_any_ingest_is_excluded_by_its_remote(hippo):
    repository(hippo.cwd, "git@example.org:me/bank.git")
    hippo.configure(encoder="", exclude=[str(hippo.cwd)])
    rollout(hippo, "ours", "/gone/a", "https://example.org/me/bank")
    rollout(hippo, "other", "/gone/b", "https://example.org/me/kiln")
    assert list(said(hippo)) == ["codex-other:0"]
