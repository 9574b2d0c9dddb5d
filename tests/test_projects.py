"""A project is a repository, wherever its folders are or were."""

import json
import shutil
import sqlite3
import subprocess

import pytest
from archives import found, holders, ingest, said
from histories import Claude, Codex

from hippo.system.projects import remote_name

FILES = ("README.md", "src/index.ts", "src/glaze.ts", "src/relay.ts", "src/cones.ts")


@pytest.fixture(autouse=True)
def no_encoder(hippo):
    hippo.configure(encoder="", token_encoding="")


def git(folder, *args):
    who = ("-c", "user.name=a", "-c", "user.email=a@example.org")
    return subprocess.run(["git", *who, *map(str, args)], cwd=folder, check=True, capture_output=True, text=True).stdout


def repository(folder, remote=None, files=FILES):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(str(folder))
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def clone(hippo, name, remote=None, *options):
    git(hippo.scratch, "clone", "-q", *options, f"file://{hippo.cwd}", name)
    if remote:
        git(hippo.scratch / name, "remote", "set-url", "origin", remote)
    return hippo.scratch / name


def here(hippo, **options):
    return sorted(each["session"] for each in hippo.json("sessions", "--here", **options)["sessions"])


def rollout(hippo, thread, cwd, remote):
    log = Codex(hippo, thread)
    log.path.write_bytes(b"")
    return log.line("session_meta", id=thread, cwd=cwd, git={"repository_url": remote}).user("hello")


def working_on(hippo, session, folder, files, **fields):
    log = Claude(hippo, session, cwd=folder, **fields).user(f"work of {session}")
    for name in files:
        log.edit(f"{folder}/{name}")
    return log


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://user:pa/ss@word@Example.org/Studio/kiln.git/", "example.org/studio/kiln"),
        ("git@example.org:studio/kiln.git", "example.org/studio/kiln"),
        ("ssh://git@example.org:2222/studio/kiln", "example.org/studio/kiln"),
        ("https://example.org/studio/kiln?token=abc", "example.org/studio/kiln"),
        *((local, "") for local in ("/srv/kiln", "../kiln", "file:///srv/kiln", "C:/kiln", "kiln", "")),
    ],
)
def test_a_remote_has_one_name_and_no_credentials(url, name):
    assert remote_name(url) == name


def test_clones_worktrees_and_earlier_paths_are_one_project(hippo):
    repository(hippo.cwd, "https://me:hunter2token@example.org/studio/api.git")
    git(hippo.cwd, "worktree", "add", "-q", hippo.scratch / "worktree")
    folders = {
        "main": hippo.cwd,
        "worktree": hippo.scratch / "worktree",
        "local": clone(hippo, "local"),
        "shallow": clone(hippo, "shallow", "git@example.org:studio/api", "--depth=1"),
        "fork": clone(hippo, "fork", "git@example.org:someone/api.git"),
        "template": clone(hippo, "template", "git@example.org:studio/shop.git"),
        "namesake": repository(hippo.scratch / "other" / "project"),
    }
    for session, folder in folders.items():
        Claude(hippo, session, cwd=folder).user("the relay")
    rollout(hippo, "t1", "/gone/worktree", "https://x:hunter2token@example.org/studio/api")
    ingest(hippo)
    shutil.rmtree(folders["worktree"])
    Claude(hippo, "late", cwd=folders["worktree"]).user("the relay")
    renamed = hippo.cwd.rename(hippo.scratch / "renamed")
    hippo.cwd.mkdir()
    assert here(hippo, cwd=renamed) == ["codex-t1", "late", "local", "main", "shallow", "worktree"]
    assert here(hippo, cwd=folders["namesake"]) == ["namesake"]
    assert {hit["project"] for hit in hippo.hits("relay", "--here", "--session", "main", cwd=renamed)} == {
        str(hippo.cwd)
    }
    assert holders(hippo.home, "hunter2") == []


def test_a_path_that_holds_another_repository_now_is_another_project(hippo):
    repository(hippo.cwd)
    Claude(hippo, "old").user("one")
    ingest(hippo)
    moved = hippo.cwd.rename(hippo.scratch / "moved")
    repository(hippo.cwd, files=["other.txt"])
    Claude(hippo, "new").user("two")
    assert (here(hippo), here(hippo, cwd=moved)) == (["new"], ["old"])
    assert [project["session_count"] for project in hippo.json("projects")["projects"]] == [1, 1]


def test_a_folder_is_known_by_its_path_until_it_has_a_commit_or_a_remote(hippo):
    Claude(hippo).user("one")
    assert here(hippo) == ["s1"]
    repository(hippo.cwd, "git@example.org:studio/first-name")
    ingest(hippo)
    git(hippo.cwd, "remote", "set-url", "origin", "git@example.org:studio/second-name")
    assert here(hippo) == here(hippo, cwd=clone(hippo, "copy", "https://example.org/studio/second-name")) == ["s1"]
    (project,) = hippo.json("projects")["projects"]
    assert (project["project"], project["turn_count"], len(project["first_commits"])) == (str(hippo.cwd), 1, 1)


def lost_folders(hippo):
    repository(hippo.cwd, "git@example.org:studio/kiln.git")
    commit = git(hippo.cwd, "rev-parse", "--short", "HEAD").strip()
    working_on(hippo, "by-files", "/gone/a", FILES[2:])
    working_on(hippo, "by-commit", "/gone/b", []).run("git commit -m Start", f"[main {commit}] Start")
    working_on(hippo, "by-remote", "/gone/c", []).run("git push", "To https://example.org/studio/kiln.git")
    working_on(hippo, "by-root", "/gone/a/src", [])
    working_on(hippo, "usual-names", "/gone/d", FILES[:2])
    working_on(hippo, "few-shared", "/gone/e", [*FILES[2:4], "a.go", "b.go", "c.go", "d.go"])
    working_on(hippo, "other-remote", "/gone/f", FILES[2:]).run("git push", "To example.org:rival/oven.git")
    working_on(hippo, "only-looked", "/gone/g", []).run(f"git -C {hippo.cwd} log --oneline", f"{commit} Start")
    return ["by-commit", "by-files", "by-remote", "by-root"]


def test_adopting_shows_the_evidence_asks_and_can_be_undone(hippo):
    own = lost_folders(hippo)
    before = said(hippo)
    assert "hippo projects adopt" in hippo.run("doctor", code=None).stdout
    refused = hippo.run("projects", "adopt", code=1)
    assert "3 of 3 files" in refused.stdout and "1 commit" in refused.stdout and "--yes" in refused.stderr
    assert here(hippo) == []
    assert "hippo projects adopt" in hippo.run("init").stdout
    hippo.run("projects", "adopt", "--yes")
    working_on(hippo, "later", "/gone/b", [], gitBranch="new")
    assert here(hippo) == here(hippo, cwd=clone(hippo, "copy")) == [*own, "later"]
    assert found(hippo, "work of by-files", "--here") == ["by-files:0"]
    assert "adopt" not in hippo.run("init").stdout and "(adopted)" in hippo.run("projects").stdout
    hippo.run("projects", "adopt", "--undo", "/gone/a")
    hippo.run("projects", "adopt", "--yes", "/gone/d")
    assert here(hippo) == ["by-commit", "by-remote", "later", "usual-names"]
    hippo.run("projects", "adopt", "--undo")
    assert here(hippo) == [] and said(hippo).items() >= before.items()
    assert "no project's folder" in hippo.run("projects", "adopt", "/gone/z", code=1).stderr


def test_a_folder_with_no_evidence_goes_with_a_proven_one_that_had_its_remote(hippo):
    commit = git(repository(hippo.cwd), "log", "--oneline")
    rollout(hippo, "proven", "/gone/a", "example.org:studio/kiln").tool("exec_command", {"cmd": "git log"}, commit)
    rollout(hippo, "short", "/gone/b", "example.org:studio/kiln")
    rollout(hippo, "stranger", "/gone/c", "example.org:rival/oven")
    hippo.run("projects", "adopt", "--yes")
    assert here(hippo) == ["codex-proven", "codex-short"]


def test_forget_shows_each_folder_that_the_project_has_joined(hippo):
    lost_folders(hippo)
    Claude(hippo, "cloned", cwd=clone(hippo, "copy")).user("one")
    hippo.run("projects", "adopt", "--yes")
    joined = ["/gone/a", "/gone/a/src", "/gone/b", "/gone/c", str(hippo.scratch / "copy")]
    assert hippo.json("forget", "--project", "src", "--dry-run")["turns"] == 0
    shown = hippo.run("forget", "--project", ".", "--yes", "--json").stderr.partition("other folders")[2]
    assert [line.split()[0] for line in shown.splitlines() if line.startswith("  /")] == sorted(joined)
    assert len(hippo.json("sessions")["sessions"]) == 4


def projects(hippo):
    return sorted(project["session_count"] for project in hippo.json("projects")["projects"])


def would_forget(hippo, folder):
    return sorted(each["session"] for each in hippo.json("forget", "--project", folder, "--dry-run")["sessions"])


def from_starter(hippo, name, origin=None, upstream=None):
    """A clone of the repository in the current folder, with these remotes alone."""
    folder = clone(hippo, name)
    git(folder, "remote", "remove", "origin")
    for remote, url in {"origin": origin, "upstream": upstream}.items():
        if url:
            git(folder, "remote", "add", remote, url)
    return folder


def test_what_is_made_from_one_starter_stays_apart(hippo):
    starter = "https://example.org/vendor/website"
    folders = {"starter": repository(hippo.cwd, starter)}
    for name in ("bakery", "clinic"):
        folders[name] = from_starter(hippo, name, f"example.org:{name}/website", starter)
        folders[f"{name}-draft"] = from_starter(hippo, f"{name}-draft", upstream=starter)
    folders["no-remote"] = from_starter(hippo, "no-remote")
    folders["copy"] = shutil.copytree(folders["no-remote"], hippo.scratch / "copy")
    for session, folder in folders.items():
        Claude(hippo, session, cwd=folder).user("the invoice")
    for session, folder in folders.items():
        assert here(hippo, cwd=folder) == would_forget(hippo, folder) == [session]
    assert projects(hippo) == [1] * 7
    shutil.rmtree(folders["clinic"])
    assert hippo.json("projects", "adopt", "--yes", cwd=folders["bakery"])["folders"] == []


def test_sessions_from_before_a_starters_remote_was_replaced_go_with_their_checkout(hippo):
    Claude(hippo, "starter", cwd=repository(hippo.cwd, "example.org:vendor/starter")).user("one")
    bakery = clone(hippo, "bakery", "example.org:vendor/starter")
    clinic = clone(hippo, "clinic")
    for folder in (bakery, clinic):
        Claude(hippo, folder.name, cwd=folder).user("two")
    assert projects(hippo) == [3]
    for folder in (bakery, clinic):
        git(folder, "remote", "set-url", "origin", f"example.org:{folder.name}/site")
    moved = bakery.rename(hippo.scratch / "moved")
    assert would_forget(hippo, moved) == here(hippo, cwd=moved) == ["bakery"]
    assert would_forget(hippo, hippo.cwd) == ["starter"]


def test_a_repository_with_no_remote_and_its_local_clones_stay_one_as_they_move_and_gain_one(hippo):
    repository(hippo.cwd)
    second = clone(hippo, "second")
    git(hippo.scratch, "clone", "-q", "second", "third")
    for session, folder in {"a": hippo.cwd, "b": second, "c": hippo.scratch / "third"}.items():
        Claude(hippo, session, cwd=folder).user("one")
    ingest(hippo)
    moved = hippo.cwd.rename(hippo.scratch / "moved")
    hippo.cwd.mkdir()
    assert (here(hippo, cwd=moved), would_forget(hippo, hippo.cwd)) == (["a", "b", "c"], [])
    git(moved, "remote", "add", "origin", second)
    assert here(hippo, cwd=moved) == here(hippo, cwd=second) == ["a", "b", "c"]
    git(moved, "remote", "set-url", "origin", "example.org:studio/kiln")
    rollout(hippo, "d", "/gone", "https://example.org/studio/kiln")
    assert here(hippo, cwd=second) == ["a", "b", "c", "codex-d"]
    assert git(moved, "status", "--porcelain") == "" and not list((moved / ".git").rglob("*hippo*"))


def test_clones_of_a_bare_repository_are_one_and_not_its_starters(hippo):
    Claude(hippo, "starter", cwd=repository(hippo.cwd)).user("one")
    clone(hippo, "site.git", None, "--bare")
    for name, url in {"a": "site.git", "b": f"file://{hippo.scratch}/site.git"}.items():
        git(hippo.scratch, "clone", "-q", url, name)
        Claude(hippo, name, cwd=hippo.scratch / name).user("two")
    assert here(hippo, cwd=hippo.scratch / "a") == ["a", "b"]


@pytest.mark.parametrize(
    "urls",
    [
        ("https://www.github.com/Me/kiln", "ssh://git@ssh.github.com:443/me/kiln.git", "git@github.com-work:me/kiln"),
        ("https://github.com/me/kiln", "gh:me/kiln"),
        ("https://me@dev.azure.com/studio/art/_git/kiln", "git@ssh.dev.azure.com:v3/studio/art/kiln"),
        ("https://git.example.org/scm/art/kiln.git", "ssh://git@git.example.org:7999/art/kiln.git"),
    ],
)
def test_a_remote_in_any_spelling(hippo, urls):
    git(repository(hippo.cwd), "config", "--global", "url.https://github.com/.insteadOf", "gh:")
    for number, url in enumerate(urls):
        Claude(hippo, f"s{number}", cwd=clone(hippo, f"c{number}", url)).user("one")
    assert projects(hippo) == [len(urls)]


@pytest.mark.parametrize("has_remotes", [True, False])
def test_another_machines_repository_at_the_same_path_is_not_forgotten(hippo, has_remotes):
    repository(hippo.cwd)
    elsewhere = {"HIPPO_HOME": hippo.scratch / "other-home", "CLAUDE_CONFIG_DIR": hippo.claude}
    folder = from_starter(hippo, "w", has_remotes and "example.org:clinic/site", "example.org:vendor/site")
    log = Claude(hippo, "clinic", cwd=folder / "src").user("one")
    export = hippo.write("../other.jsonl", hippo.run("export", env=elsewhere).stdout)
    log.path.unlink()
    shutil.rmtree(folder)
    from_starter(hippo, "w", has_remotes and "example.org:bakery/site", "example.org:vendor/site")
    Claude(hippo, "bakery", cwd=folder / "src").user("two")
    ingest(hippo)
    ingest(hippo, export)
    assert here(hippo, cwd=folder) == would_forget(hippo, folder) == would_forget(hippo, folder / "src") == ["bakery"]
    shutil.rmtree(folder / ".git")
    assert would_forget(hippo, folder) == ["bakery"]
    shutil.rmtree(folder)
    assert would_forget(hippo, folder) == ["bakery"]


def test_a_part_of_a_project_is_forgotten_alone_also_when_it_is_gone(hippo):
    Claude(hippo, "top", cwd=repository(hippo.cwd)).user("one")
    Claude(hippo, "part", cwd=hippo.cwd / "src").user("two")
    Claude(hippo, "nested", cwd=repository(hippo.cwd / "vendor")).user("three")
    ingest(hippo)
    shutil.rmtree(hippo.cwd / "src")
    assert would_forget(hippo, hippo.cwd / "src") == ["part"]
    assert would_forget(hippo, hippo.cwd) == ["nested", "part", "top"]


def test_a_fork_that_is_still_there_is_adopted_by_name(hippo):
    Claude(hippo, "main", cwd=repository(hippo.cwd, "example.org:studio/kiln")).user("one")
    fork = from_starter(hippo, "fork", "example.org:me/kiln", "example.org:studio/kiln")
    Claude(hippo, "fork", cwd=fork).user("two")
    assert hippo.json("projects", "adopt", "--yes")["folders"] == []
    hippo.run("projects", "adopt", "--yes", fork)
    git(fork, "remote", "add", "friend", "example.org:friend/kiln")
    fork = fork.rename(hippo.scratch / "moved")
    Claude(hippo, "later", cwd=fork).user("three")
    assert here(hippo) == here(hippo, cwd=fork) == ["fork", "later", "main"] and projects(hippo) == [3]
    hippo.run("projects", "adopt", "--undo", fork)
    assert (here(hippo), here(hippo, cwd=fork)) == (["main"], ["fork", "later"])


def test_repositories_that_were_stored_with_all_their_remotes_mixed(hippo):
    starter = "example.org/vendor/starter"
    first = git(repository(hippo.cwd, f"https://{starter}"), "rev-parse", "HEAD").strip()
    bakery = from_starter(hippo, "bakery", "example.org:bakery/site", f"https://{starter}")
    moved = from_starter(hippo, "moved")
    stored = {
        bakery: f"{first} example.org/bakery/site {starter}",
        "/gone/bakery": f"{first} example.org/bakery/site {starter}",
        "/gone/shallow": "example.org/bakery/site",
        "/gone/clinic": f"{first} example.org/clinic/site {starter}",
        "/gone/copy": first,
        "/gone/moved": first,
    }
    for number, folder in enumerate(stored):
        Claude(hippo, f"s{number}", cwd=folder).user("one")
    ingest(hippo)
    with sqlite3.connect(hippo.home / "archive.sqlite") as db:
        rows = [(words, str(folder)) for folder, words in stored.items()]
        db.executemany("UPDATE places SET repository = ? WHERE project = ?", rows)
    db.close()
    settings = (moved / ".git/config").stat()
    seen = {"/gone/moved": [[[settings.st_size, settings.st_mtime_ns], False], first, None]}
    (hippo.home / "repositories.json").write_text(json.dumps(seen))
    (hippo.home / "checkouts.json").unlink()
    assert here(hippo, cwd=bakery) == would_forget(hippo, bakery) == ["s0", "s1", "s2"]
    assert (would_forget(hippo, hippo.cwd), here(hippo, cwd=moved)) == ([], ["s5"])
