"""A project is a repository, wherever its folders are or were."""

import shutil
import subprocess

import pytest
from archives import found, holders, ingest, said
from histories import Claude, Codex

from hippo.projects import remote_name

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
    assert here(hippo, cwd=renamed) == ["codex-t1", "fork", "late", "local", "main", "shallow", "worktree"]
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


def test_joining_does_not_get_round_exclude(hippo):
    lost_folders(hippo)
    Claude(hippo, "cloned", cwd=clone(hippo, "private")).user("one")
    ingest(hippo)
    hippo.configure(encoder="", exclude=["/gone/a", "private"])
    Claude(hippo, "afterwards", cwd=hippo.scratch / "private").user("two")
    hippo.run("projects", "adopt", "--yes")
    assert here(hippo) == ["by-commit", "by-remote"]
    assert "exclude" in hippo.run("projects", "adopt", "--yes", "/gone/a", code=1).stderr
    assert "exclude" in hippo.run("projects", "adopt", "--yes", cwd=hippo.scratch / "private", code=1).stderr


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
