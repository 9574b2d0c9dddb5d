"""`sessions --commit` for a commit that was squashed or rebased, and `sessions --file PATH:LINE`."""

import random

import pytest
from checkouts import commit, git
from histories import Claude, Codex
from test_mcp import talk

TIDE = "def tide(moon, sun):\n    pull = moon.mass / moon.distance\n    return round(pull + sun.pull, 2)\n"
NEAP = "def is_neap(moon, sun):\n    angle = abs(moon.angle - sun.angle)\n    return angle % 180 == 90\n"
FUTURE = "2099-01-01T09:00:00"


def write(log, path, text):
    return log.tool("Write", {"file_path": str(path), "content": text}, "File created.")


def replace(log, path, old, new, **options):
    given = {"replace_all": False, "file_path": str(path), "old_string": old, "new_string": new}
    return log.tool("Edit", given, "The file has been updated.", **options)


def behind(hippo, wanted, *args):
    found = hippo.json("sessions", "--commit", wanted, *args)["sessions"]
    return [(session["session"], *session["commit"]["matched_by"]) for session in found]


def writer(hippo, place, **options):
    found = hippo.json("sessions", "--file", place, **options)["sessions"]
    return " ".join(f"{session['file']['session']}:{session['file']['ordinal']}" for session in found)


def test_a_squash_is_found_by_its_pull_request_subjects_and_lines(hippo):
    commit(hippo, {"README": "Tides"})
    author = write(Claude(hippo, "author"), hippo.cwd / "tide.py", TIDE)
    author.run("git commit -am 'Work out the height of tides'", "[tides 1111aaa] Work out the height of tides")
    author.run("gh pr create --fill", "https://example.invalid/sea/tern/pull/12")
    later = {"start": "2026-03-02T09:00:00"}
    Claude(hippo, "quiet", **later).run("git commit -qam 'Say what a tide table is'", "")
    Claude(hippo, "viewer", **later).run("gh pr view 12", "https://example.invalid/sea/tern/pull/12")
    Claude(hippo, "other-pull", **later).run("gh pr create", "https://example.invalid/sea/tern/pull/123")
    Claude(hippo, "reader", **later).run("cat tide.py", TIDE).run("git log", "1111aaa Work out the height of tides")
    write(Claude(hippo, "other-file", **later), hippo.cwd / "ebb.py", TIDE)
    write(Claude(hippo, "afterwards", start=FUTURE), hippo.cwd / "tide.py", TIDE)
    (hippo.scratch / "other/.git").mkdir(parents=True)
    stranger = Claude(hippo, "stranger", cwd=hippo.scratch / "other", **later)
    write(stranger, hippo.scratch / "other/tide.py", TIDE).run("gh pr create", "https://example.invalid/a/b/pull/12")
    message = "Add tides (#12)\n\n* Work out the height of tides\n\n* Say what a tide table is\n"
    squash = commit(hippo, {"tide.py": TIDE}, message)
    expected = [("author", "subject", "pull_request", "lines"), ("quiet", "subject")]
    for wanted in (squash, squash[:7], f"^{squash[:8]}", "HEAD", "#12", "Add tides (#12)"):
        assert behind(hippo, wanted) == expected, wanted
    assert behind(hippo, squash, "--limit", 1) == expected[:1]
    assert behind(hippo, "1111aaa") == [("author", "hash")]
    assert behind(hippo, "#123") == [("other-pull", "pull_request")]
    assert behind(hippo, "HEAD~1") == behind(hippo, "HEAD~9") == behind(hippo, "#1") == []
    text = hippo.run("sessions", "--commit", squash).stdout
    for part in ("opened pull request #12 at :5", "(same subject) at :3", "wrote 3 of its 3 new lines, most at :0"):
        assert part in text


def test_a_subject_that_is_common_or_was_used_before_is_not_enough(hippo):
    log = Claude(hippo).run("git commit -am 'Fix lint'", "[a 1111aaa] Fix lint")
    log.run("git commit -a", "[a 2222bbb] Bring the tide tables up to date")
    assert behind(hippo, commit(hippo, {"a": "1"}, "Fix lint")) == []
    assert behind(hippo, commit(hippo, {"a": "2"}, "Bring the tide tables up to date")) == [("s1", "subject")]
    assert behind(hippo, commit(hippo, {"a": "3"}, "Bring the tide tables up to date")) == []


def test_a_commit_that_moves_or_repeats_lines_is_not_their_writers(hippo):
    write(Claude(hippo), hippo.cwd / 'ti"dé s.py', TIDE)
    assert behind(hippo, commit(hippo, {'ti"dé s.py': TIDE + NEAP})) == [("s1", "lines")]
    assert behind(hippo, commit(hippo, {'ti"dé s.py': NEAP + TIDE})) == []
    assert behind(hippo, commit(hippo, {'ti"dé s.py': NEAP + TIDE + TIDE})) == []


def test_a_pull_request_of_another_repository_is_not_this_ones(hippo):
    squash = commit(hippo, {"a": "1"}, "Add tides (#12)")
    git(hippo.cwd, "remote", "add", "origin", "git@example.invalid:me/tern.git")
    Claude(hippo, "upstream").run("gh pr create", "https://example.invalid/sea/tern/pull/12")
    Claude(hippo, "elsewhere").run("gh pr create -R sea/gull", "https://example.invalid/sea/gull/pull/12")
    assert behind(hippo, squash) == [("upstream", "pull_request")]


def test_a_line_leads_to_its_writer_however_it_has_moved(hippo):
    file = hippo.cwd / "tide.py"
    write(Claude(hippo, "first"), file, TIDE)
    last = TIDE.splitlines()[-1]
    replace(Claude(hippo, "second", start="2026-03-02T09:00:00").user("Add neaps"), file, last, f"{last}\n{NEAP}")
    write(Claude(hippo, "rewriter", start="2026-03-03T09:00:00"), file, TIDE + NEAP)

    def writers(name, *numbers):
        return [writer(hippo, f"{name}:{number}") for number in numbers]

    hippo.write("tide.py", TIDE + NEAP + "BY_HAND = no_agent(wrote, this)\n")
    assert writers("tide.py", 3, 5, 7) == ["first:0", "second:1", ""]  # with no git at all
    commit(hippo, {})
    commit(hippo, {"tide.py": None, "sea/water.py": TIDE + NEAP})
    hippo.write(
        "sea/water.py", "\ufeffclass Sea:\r\n" + "".join(f"\t{line}\r\n" for line in (NEAP + TIDE).splitlines())
    )
    assert writers("sea/water.py", 7, 3, "3:14", 1) == ["first:0", "second:1", "second:1", ""]
    commit(hippo, {})
    assert writer(hippo, "water.py:7", cwd=hippo.cwd / "sea") == "first:0"
    assert "wrote line 3 at second:1" in hippo.run("sessions", "--file", "sea/water.py:3").stdout
    assert "No session is known to have written" in hippo.run("sessions", "--file", "sea/water.py:1").stderr


def test_a_line_is_followed_through_renames_that_are_not_committed(hippo):
    log = write(Claude(hippo), hippo.cwd / "draft.py", TIDE).run("mv draft.py tide.py", "")
    commit(hippo, {"tide.py": NEAP + TIDE})
    assert writer(hippo, "tide.py:5") == "s1:0"
    (hippo.cwd / "tide.py").unlink()
    write(log, hippo.write("water.py", TIDE + NEAP), TIDE + NEAP)
    assert writer(hippo, "water.py:2") == "s1:0"


def test_whoever_squashes_is_listed_with_those_whose_work_it_was(hippo):
    write(Claude(hippo, "author"), hippo.cwd / "tide.py", TIDE)
    squash = commit(hippo, {"tide.py": TIDE}, "Add tides")
    Claude(hippo, "merger").run("git merge --squash tides && git commit", f"[main {squash[:7]}] Add tides")
    assert behind(hippo, "HEAD") == [("merger", "hash"), ("author", "lines")]


def test_a_line_is_not_claimed_by_one_that_only_kept_moved_or_failed_to_write_it(hippo):
    file = hippo.write("tide.py", TIDE + NEAP)
    head, pull, _ = TIDE.splitlines()
    log = replace(Claude(hippo), file, f"{head}\n{pull}", f"{head}\n    check(moon)\n  {pull}")
    replace(log, file, "old", NEAP.splitlines()[0], error=True)
    log.tool("Read", {"file_path": str(file), "offset": 5}, f"     5→{NEAP.splitlines()[1]}")
    replace(log, file, "old", NEAP.splitlines()[1])
    write(Claude(hippo, "afterwards", start=FUTURE), file, TIDE + NEAP)
    commit(hippo, {})
    assert [writer(hippo, f"tide.py:{number}") for number in range(1, 7)] == [""] * 6


def test_a_common_line_is_known_by_its_neighbours_in_patches_and_scripts(hippo):
    one, two = "func ebb(sea Sea) {\n\treturn nil\n}\n", "func flow(sea Sea) {\n\treturn nil\n}\n"
    hippo.write("tide.go", f"{one}\n{two}")
    Claude(hippo).run(f"cat > tide.go <<'EOF'\n{one}EOF", "")
    added = "".join(f"+{line}\n" for line in two.splitlines())
    patch = f"*** Begin Patch\n*** Update File: tide.go\n@@\n }}\n+\n{added}*** End Patch"
    Codex(hippo, start="2026-03-02T09:00:00").tool("apply_patch", {"input": patch}, "Success.")
    assert [writer(hippo, f"tide.go:{number}") for number in (2, 4, 6, 7)] == ["s1:0", "", "codex-t1:0", "codex-t1:0"]


@pytest.mark.parametrize("seed", range(3))
def test_of_random_edits_a_line_is_never_given_to_the_wrong_one(hippo, seed):
    draw, file = random.Random(seed), hippo.cwd / "tide.py"
    lines = {f"height_{at} = tide(port_{at})": "s1:0" for at in range(4)}
    log, text = write(Claude(hippo), file, "\n".join(lines)), list(lines)
    for edit in range(1, 6):
        start = draw.randrange(len(text))
        old = text[start : start + draw.randint(1, 4)]
        new = [line for line in old if draw.random() < 0.7]
        new.insert(draw.randint(0, len(new)), fresh := f"depth_{edit} = sounding(buoy_{edit})")
        lines[fresh] = f"s1:{2 * edit}"
        text[start : start + len(old)] = new
        replace(log, file, "\n".join(old), "\n".join(new))
    hippo.write("tide.py", "\n".join(text))
    assert [writer(hippo, f"tide.py:{at + 1}") for at in range(len(text))] == [lines[line] for line in text]


def test_a_path_may_hold_a_colon_and_a_bad_line_is_explained(hippo):
    for name in ("log:12", "gone:3", "a:b.py"):
        write(Claude(hippo, name.replace(":", "-")), hippo.cwd / name, TIDE)
    for name in ("log", "log:12", "a:b.py"):
        hippo.write(name, TIDE)
    for place, expected in {"log:12": "log-12:0", "log:12:2": "log-12:0", "gone:3": "gone-3:0"}.items():
        assert writer(hippo, place) == expected, place
    assert writer(hippo, "a:b.py") == writer(hippo, "a:b.py:2") == "a-b.py:0"
    for place, cause in {"log:4": "it has 3 lines", "log:0": "no line 0", "none.py:1": "none.py is no file"}.items():
        assert cause in hippo.run("sessions", "--file", place, code=1).stderr


def test_an_agent_gets_the_same_over_mcp_and_no_file_of_another_project(hippo):
    write(Claude(hippo), hippo.cwd / "tide.py", TIDE)
    squash = commit(hippo, {"tide.py": TIDE})
    (hippo.scratch / "private.py").write_text(TIDE)
    (hippo.cwd / "link.py").symlink_to(hippo.scratch / "private.py")

    async def conversation(call, client):
        assert "wrote line 2 at s1:0" in await call("sessions", file="tide.py:2")
        assert "wrote 3 of its 3 new lines" in await call("sessions", commit=squash)
        assert "outside this project" in await call("sessions", file="link.py:9", fails=True)
        assert "No session matches" in await call("sessions", commit="--output=x")

    talk(hippo, conversation)
