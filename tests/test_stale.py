"""`hippo stale`: names that the code has lost, and names that only look so."""

from datetime import date

import pytest
from checkouts import commit, git, moved_on

from hippo.checkout.git import git_lines, run_git

NOTE = """---
summary: firing
---
# Firing

A firing begins in `start_firing()`, and holds for `HOLD_MINUTES`.
Loads are listed in `kiln/shelves.py`.

- `open_vents` cools the kiln, from `kiln/venting.py`.
- Rehearse with `kiln fire --dry-fire`, on the port in `KILN_PORT`.

```sh
make check
make glaze-report
```
"""
INNOCENT = """# Tips

Name tests like `test_glaze_runs`, for example in `tests/test_glaze.py`. React's `useEffect()` and `os.getcwd()` do.
Builds land in `build/kiln.whl`, for reading and/or writing. See https://example.com/kiln/venting.py.
The fan was started by `open_vents`. Call `begin_firing` instead of `start_firing`.

Old firmware calls `start_firing`. <!-- hippo: meant -->

<!-- hippo: meant -->
```sh
make glaze-report
```

- These are no longer supported.
  - `open_vents`
- Rename `start_firing` wherever you call it.

`start_firing` → `begin_firing`

Write a `venting.py` in your own project. The [`open_vents`](https://example.com/vents) library helps.

```sh
cd /usr/ports/kiln && make glaze-report
```

Then there is `open_vents`. It has been removed.

| Old | Use |
|-|-|
| `open_vents` | the fan |

## Upgrading

### Vents

Look for `open_vents`.
"""
SAMPLE_OF_OURS = "Make a `ToastRack` first.\n\n```js\nshowToast('Saved')\n```"


def names(hippo, *options, **settings):
    return [claim["name"] for claim in hippo.json("stale", *options, **settings)["claims"]]


@pytest.fixture
def moved(hippo):
    hippo.configure(encoder="", token_encoding="")
    hippo.write(".hippo/hippo.toml", "")
    hippo.write("notes/Firing.md", NOTE)
    return moved_on(hippo)


def test_each_kind_of_name_is_listed_with_its_line_commit_and_new_name(hippo, moved):
    claims = hippo.json("stale", "--check", code=1)["claims"]
    assert [(claim["line"], claim["name"], claim["new_name"]) for claim in claims] == [
        (6, "start_firing", "begin_firing"),
        (7, "kiln/shelves.py", "kiln/racks.py"),
        (9, "kiln/venting.py", None),
        (9, "open_vents", None),
        (10, "--dry-fire", "--rehearse"),
        (10, "KILN_PORT", None),
        (14, "glaze-report", None),
    ]
    assert all(claim["commit"] == moved and moved[:8] in claim["why"] for claim in claims)


def test_places_are_grouped_by_cause_and_the_cause_with_the_most_comes_first(hippo, moved):
    hippo.write("notes/Loads.md", "# Loads\n\nSee [the shelves](../kiln/shelves.py).\n")
    first, *places = hippo.run("stale").stdout.splitlines()[:3]
    assert first.startswith("kiln/shelves.py: moved to kiln/racks.py")
    assert [place.split()[0] for place in places] == ["notes/Firing.md:7", "notes/Loads.md:3"]


def test_examples_other_projects_the_past_and_what_is_meant_are_not_stale(hippo, moved):
    hippo.write("notes/Firing.md", INNOCENT)
    hippo.write("notes/adr/0001-vents.md", "# Vents\n\nWe cool the kiln with `open_vents`.\n")
    hippo.write("notes/archive/Vents.md", "# Vents\n\nWe cool the kiln with `open_vents`.\n")
    hippo.write("notes/Site.mdx", "# Vents\n\n{/* hippo: meant */}\n\nCall `open_vents`.\n")
    hippo.write("notes/Manual.rst", "Vents\n=====\n\n.. hippo: meant\n\nCall ``open_vents``.\n")
    assert names(hippo, "--check") == []


def test_the_agents_files_count_however_they_are_saved_and_so_does_work_not_yet_committed(hippo, moved):
    hippo.write("notes/Firing.md", "# Firing\n")
    hippo.write("CLAUDE.md", "# Kiln\r\n\r\nCall `begin_firing`.\r\n".encode("utf-16"))
    hippo.write("kiln/firing.py", "# begin_firing is on its way out\n")
    (claim,) = hippo.json("stale")["claims"]
    assert (claim["note"], claim["line"], claim["commit"]) == ("CLAUDE.md", 3, None)


def test_a_name_that_has_moved_to_a_file_not_yet_added_is_not_stale(hippo, moved):
    hippo.write("notes/Firing.md", "Call `begin_firing`.\n")
    (hippo.cwd / "kiln/firing.py").rename(hippo.cwd / "kiln/heating.py")
    assert names(hippo) == []


def test_a_line_that_was_written_after_the_loss_means_something_else_unless_it_is_a_link(hippo, moved):
    commit(hippo, {"notes/Firing.md": "Call `open_vents`. See [the vents](../kiln/venting.py).\n"})
    assert names(hippo) == ["../kiln/venting.py"]


def test_a_skill_counts_only_if_it_shows_that_it_is_about_this_code(hippo, moved):
    skill = "---\nname: fire\ndescription: Firing\n---\nCall `begin_firing`.\n"
    ours = f"{skill}\nSee `kiln/racks.py` and `kiln/cli.py`.\n"
    commit(hippo, {"notes/Firing.md": None, ".claude/skills/a/SKILL.md": skill, ".claude/skills/b/SKILL.md": ours})
    commit(hippo, {"kiln/firing.py": "\n"})
    assert [claim["note"] for claim in hippo.json("stale")["claims"]] == [".claude/skills/b/SKILL.md"]


def test_a_line_that_was_reworded_to_deny_a_name_knows_that_it_is_gone(hippo, moved):
    commit(hippo, {"notes/Firing.md": None, "AGENTS.md": "Call `begin_firing`.\n\nRead `kiln/racks.py`.\n"})
    commit(hippo, {"kiln/firing.py": "\n", "kiln/racks.py": None})
    assert names(hippo) == ["begin_firing", "kiln/racks.py"]
    commit(hippo, {"AGENTS.md": "We have no `begin_firing`.\n\nWe keep no `kiln/racks.py`.\n"})
    assert names(hippo) == []


def test_the_pages_of_an_earlier_version_are_passed_over(hippo, moved):
    commit(hippo, {"notes/Firing.md": None, "notes/v2/Firing.md": NOTE, "notes/2-upgrade-guide.md": NOTE})
    assert names(hippo) == []


def test_a_folder_is_gone_though_the_code_still_has_its_name_as_a_word(hippo, moved):
    commit(hippo, {"notes/Firing.md": "Embed `pkg/oven`.\n", "pkg/oven/door.go": "package oven\n"})
    git(hippo.cwd, "mv", "pkg/oven/door.go", "door.go")
    (hippo.cwd / "pkg/oven").rmdir()
    commit(hippo, {})
    assert names(hippo) == ["pkg/oven"]


def test_a_note_keeps_its_stale_names_when_it_is_renamed(hippo, moved):
    before = names(hippo)
    commit(hippo, {"notes/Firing.md": None, "notes/Kiln.md": NOTE})
    assert names(hippo) == before


def test_a_name_that_outlived_its_loss_by_years_counts_only_in_a_note_that_nobody_edits(hippo, moved, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{date.today().year + 3}-01-01T00:00:00Z")
    commit(hippo, {"kiln/new.py": "\n"})
    assert "start_firing" in names(hippo)
    commit(hippo, {"notes/Firing.md": f"{NOTE}\nWear gloves.\n"})
    assert "start_firing" not in names(hippo)


@pytest.mark.parametrize(("option", "said"), [("--depth=1", "shallow"), ("--filter=blob:none", "partial clone")])
def test_check_fails_in_a_clone_without_the_history(hippo, moved, option, said):
    hippo.write("notes/Firing.md", "Call `start_firing`.\n")
    commit(hippo, {"kiln/firing.py": "HOLD_MINUTES = 40\n"})
    git(hippo.cwd, "config", "uploadpack.allowFilter", "true")
    git(hippo.scratch, "clone", "-q", option, hippo.cwd.as_uri(), "clone")
    result = hippo.run("stale", "--check", cwd=hippo.scratch / "clone", code=1)
    assert said in result.stderr and result.stdout == ""


def test_check_fails_with_no_note_and_with_no_checkout(hippo, moved):
    commit(hippo, {"notes/Firing.md": None})
    assert "no note" in hippo.json("stale", "--check", code=1)["limit"]
    (hippo.cwd / ".git").rename(hippo.scratch / "aside")
    assert "git tracks no file" in hippo.json("stale", "--check", code=1)["limit"]
    hippo.run("stale")


def test_another_users_checkout_is_read_only_if_git_is_told_to_trust_it(hippo, moved):
    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": 1, "GIT_CONFIG_NOSYSTEM": 1}
    assert "dubious ownership" in hippo.run("stale", "--check", env=foreign, code=1).stderr
    trusted = {"GIT_CONFIG_COUNT": 1, "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}
    assert "start_firing" in names(hippo, env=foreign | trusted)


def test_no_setting_hides_a_loss(hippo, moved):
    before = hippo.json("stale")
    commit(hippo, {".gitattributes": "* -diff\n"})
    settings = {"core.bigFileThreshold": "1", "color.ui": "always", "diff.mnemonicPrefix": "true"}
    for key, value in (
        settings | {"grep.lineNumber": "true", "log.follow": "true", "format.pretty": "oneline"}
    ).items():
        git(hippo.cwd, "config", key, value)
    assert hippo.json("stale") == before


def test_a_submodule_is_part_of_the_checkout(hippo, moved):
    commit(hippo, {"notes/Firing.md": "Call `begin_firing` in `kiln/firing.py`. See `kiln/racks.py`.\n"})
    (hippo.cwd / "kiln").rename(hippo.scratch / "kiln")
    for step in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Split out")):
        git(hippo.scratch / "kiln", *step)
    git(hippo.cwd, "rm", "-rq", "kiln")
    git(hippo.cwd, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(hippo.scratch / "kiln"), "kiln")
    base = commit(hippo, {})
    assert names(hippo, "--check") == []
    git(hippo.scratch, "clone", "-q", hippo.cwd.as_uri(), "clone")
    found = hippo.json("stale", "--check", cwd=hippo.scratch / "clone", code=1)
    assert found["claims"] == [] and "kiln is not checked out" in found["limit"]
    git(hippo.cwd / "kiln", "rm", "-q", "racks.py")
    git(hippo.cwd / "kiln", "commit", "-qm", "Drop the racks")
    assert names(hippo) == names(hippo, "--base", base) == ["kiln/racks.py"]


def test_base_lists_what_a_branch_broke_and_not_what_it_merged_in(hippo, moved):
    commit(hippo, {"notes/More.md": "Call `begin_firing`, and `make check`. See `kiln/racks.py` and `kiln/cli.py`.\n"})
    git(hippo.cwd, "branch", "trunk")
    git(hippo.cwd, "checkout", "-qb", "work")
    assert names(hippo, "--check", "--base", "trunk") == []
    commit(hippo, {"kiln/firing.py": "HOLD_MINUTES = 35\n", "Makefile": ".PHONY: check\n", "kiln/racks.py": None})
    commit(hippo, {"notes/New, too.md": "See `kiln/venting.py`.\n"})
    git(hippo.cwd, "checkout", "-q", "trunk")
    commit(hippo, {"kiln/cli.py": None})
    git(hippo.cwd, "checkout", "-q", "work")
    git(hippo.cwd, "merge", "-q", "--no-edit", "trunk")
    assert names(hippo, "--base", "trunk") == ["check", "begin_firing", "check", "kiln/racks.py", "kiln/venting.py"]
    printed = hippo.run("stale", "--check", "--base", "trunk", env={"GITHUB_ACTIONS": "true"}, code=1).stdout
    assert "\n::error file=notes/New%2C too.md,line=1,title=Stale name::kiln/venting.py: deleted in" in printed
    assert "no such commit" in hippo.run("stale", "--base", "nowhere", code=1).stderr


def test_a_workspace_in_a_folder_knows_what_has_moved_to_the_rest_of_the_repository(hippo):
    hippo.configure(encoder="", token_encoding="")
    note = {"shop/.hippo/hippo.toml": "", "shop/notes/Till.md": "Call `open_till` and `shut_till`.\n"}
    commit(hippo, note | {"shop/till.py": "def open_till(): ...\ndef shut_till(): ...\n"})
    commit(hippo, {"shop/till.py": "\n", "common/till.py": "def open_till(): ...\n"})
    printed = hippo.run("stale", cwd=hippo.cwd / "shop", env={"GITHUB_ACTIONS": "true"}).stdout
    assert "::warning file=shop/notes/Till.md,line=1,title=Stale name::shut_till" in printed
    assert "1 stale name in" in printed


def test_doctor_counts_them_and_a_served_section_says_so_until_it_is_mended(hippo, moved):
    assert "7 stale claims" in hippo.run("doctor", code=None).stdout
    hippo.run("stale")
    task = ("context", "--words", "--task", "where does a firing begin, and how long does it hold")
    assert "(Stale: the code no longer has start_firing," in hippo.run(*task).stdout
    hippo.write("notes/Firing.md", "# Firing\n\nA firing begins in `begin_firing()`, and holds for `HOLD_MINUTES`.\n")
    served = hippo.run(*task).stdout
    assert "begin_firing" in served and "Stale" not in served


def test_a_section_served_from_other_markup_says_so_too(hippo, moved):
    (hippo.cwd / "notes/Firing.md").unlink()
    hippo.write("notes/Firing.rst", "Firing\n======\n\nA firing begins in :func:`start_firing`.\n")
    hippo.run("stale")
    served = hippo.run("context", "--words", "--task", "where does a firing begin").stdout
    assert "(Stale: the code no longer has start_firing.)" in served


def test_no_program_that_the_checkout_names_is_run(hippo, moved):
    commit(hippo, {".gitattributes": "*.py filter=a=b diff=kiln\n"})
    ran = hippo.scratch / "ran"
    program = hippo.write("program.sh", f"#!/bin/sh\necho >> {ran}\ncat\n")
    program.chmod(0o755)
    for key in ("filter.a=b.clean", "diff.kiln.textconv", "diff.kiln.command", "diff.external", "core.fsmonitor"):
        git(hippo.cwd, "config", key, str(program))
    git(hippo.cwd, "config", "filter.a=b.required", "true")
    hippo.write("kiln/firing.py", (hippo.cwd / "kiln/firing.py").read_text().replace("35", "36"))
    assert hippo.json("stale")["claims"]
    assert b"kiln/firing.py" in run_git(hippo.cwd, "status", "--porcelain")
    assert b"+HOLD_MINUTES = 36\n" in list(git_lines(hippo.cwd, "diff", "HEAD"))
    assert not ran.exists()


@pytest.mark.parametrize(
    ("path", "was", "now", "said", "name"),
    [
        ("a.go", "func (k *Kiln) CoolDown() {", "", "Call `kiln.CoolDown()`.", "CoolDown"),
        ("a.go", "type Kiln struct {\n\tMaxHeat int\n}", "", "Set `MaxHeat`.", "MaxHeat"),
        ("a.go", 'cmd.Flags().Bool("dry-fire", false, "")', "", "Pass `--dry-fire`.", "--dry-fire"),
        ("a.go", 'const Branch = "kiln/loads"', "", "It is kept on `kiln/loads`.", "kiln/loads"),
        ("a.ts", "export class Oven {", "// Oven", "Make an `Oven`.", "Oven"),
        ("a.ts", "interface Options {\n  maxHeat?: number;\n}", "", "Set `maxHeat`.", "maxHeat"),
        ("a.rs", "pub fn cool_down() {}", "", "Call `kiln.rs::cool_down`.", "cool_down"),
        ("A.java", "  public static void coolDown(int by) {", "", "It is done by coolDown.", "coolDown"),
        ("a.c", "static int cool_down(void)", "", "Call `cool_down()`.", "cool_down"),
        ("package.json", '{\n  "name": "@kiln/core"\n}', "{}", "```js\nimport k from '@kiln/core'\n```", "@kiln/core"),
        ("package.json", '{"scripts": {"fire": "x"}}', '{"scripts": {"a": "npm run fire"}}', "`pnpm fire`", "fire"),
        ("Makefile", "all: lint\nlint:\n\tx", ".PHONY: lint\nall: lint", "Run `make lint`.", "lint"),
        ("Makefile", "lint:\n\tx", "all:", "Run `make -j4 V=1 all lint`.", "lint"),
        ("lib/KilnDoorLatch.ts", "1", None, "See `KilnDoorLatch.ts`.", "KilnDoorLatch.ts"),
        ("justfile", "fire load:\n  x", "", "Run `just fire`.", "fire"),
        ("notes/Old steps.md", "Go.", None, "See [the steps](Old%20steps.md#first).", "Old steps.md"),
        ("web/app/main.js", "1", None, "Serve `web/app/build/index.html`.", "web/app/build/index.html"),
        ("lib/a.py", "1", None, "See `lib/a.py::Oven`.", "lib/a.py"),
        ("a.go", 'Heat int `json:"max_heat"`', "", "It prints `max_heat`.", "max_heat"),
        ("a_test.go", 'Getenv("K_SOAK_URL")\nfunc TestA()', "func TestA()", "`TestA`: `K_SOAK_URL`", "K_SOAK_URL"),
        ("a.js", "function showToast() {}\nclass ToastRack {}", "class ToastRack {}", SAMPLE_OF_OURS, "showToast"),
        ("kiln/a.py", 'os.getenv("KILN_SOAK_URL")', "", "Set `KILN_SOAK_URL`.", "KILN_SOAK_URL"),
        ("kiln/a.py", "def cool_it_down(): ...", "", "```py\nfrom kiln.a import cool_it_down\n```", "cool_it_down"),
        # The code only used it, or it was an example's or a test's.
        ("a.py", "spin_bar.show()", "", "Show it with `spin_bar`.", None),
        ("a.ts", "import {\n  type KilnProps,\n} from 'ui'", "", "Pass `KilnProps`.", None),
        ("a.js", "function f() {\n  const glazeTile = 1\n}", "", "Set `glazeTile`.", None),
        ("examples/a.py", "def cool_down(): ...", "", "Call `cool_down`.", None),
        ("tests/test_a.py", "def cool_down(): ...", "", "Call `cool_down`.", None),
        ("a.test.js", "process.env.NODE_URI_MAIN = 1", "", "Set `NODE_URI_MAIN`.", None),
        ("demos/one/boot.js", "1", None, "The page loads `boot.js`.", None),
        ("env/site-packages/s3/a.py", 'os.getenv("S3_MAIN_KEY")', None, "Set `S3_MAIN_KEY`.", None),
        # The note means another of that name, or says that it is out of date.
        ("a.py", "def cool_down(): ...", "", "This page is outdated.\n\n## Use\n\nCall `cool_down`.", None),
        ("kiln/a.py", 'os.getenv("DATABASE_URL")', "", "Give your host's `DATABASE_URL`.", None),
        ("kiln/a.py", 'os.getenv("A_API_KEY")\nos.getenv("B_API_KEY")', "", "Set `A_API_KEY` or `B_API_KEY`.", None),
        ("kiln/rpc.py", "def open_one_pipe(): ...", "", "```py\nfrom rpc.io import open_one_pipe\n```", None),
        ("a.py", "def post_save(): ...", "", "```py\nfrom signals import post_save\n```\n\nCatch `post_save`.", None),
        ("a.py", "class YamlParser: ...", "", "Use `extras.parsers.YamlParser`.", None),
        ("a.js", "function htmlPlugin() {}", "", "```js\nconst htmlPlugin = () => 1\n```", None),
        ("a.py", 'CACHE = "tmp/shards"', 'CACHE = join("tmp", "shards")', "Shards go to `tmp/shards`.", None),
        ("a.js", "fail('/guide/fees.html')", "", "See [fees](/guide/fees.html), or `/guide/fees.html`.", None),
        ("src/main.js", "1", None, "```sh\ncd my-site\nnode src/main.js\n```", None),
        ("a.js", "function showToast() {}", "", "```js\nshowToast('Saved')\n```", None),
        ("a.ts", "type Models = 1", "load(models)", "Open the `Models` tab.", None),
        ("setup.py", "1", None, "List it in the library's `setup.py`.", None),
        ("src/utils.ts", "1", None, "See `src/utils.ts`, `apps/web/page.ts` and `apps/shop/cart.ts`.", None),
        ("a.ts", "type FireNextLoad = 1", "", "```ts\ntype FireNextLoad<T> = (a: T) => T\n```", None),
        # The command still works.
        ("a.rs", 'Arg::new("soak").long("soak")', "#[arg(long)]\nsoak: bool,", "Pass `--soak`.", None),
        ("package.json", '{"scripts": {"fire": "x"}}', "{}", "`npm run fire --prefix ../oven`", None),
        ("Makefile", "test-fast:\n\tx", "test-%:\n\tx", "Run `make test-fast`.", None),
        ("Makefile", "lint:\n\tx", "CHECKS = lint types\n$(CHECKS):\n\tx", "Run `make lint`.", None),
        ("package.json", '{"scripts": {"vitest": "x"}}', '{"dependencies": {"vitest": "^1"}}', "`pnpm vitest`", None),
        # The history has no proof.
        ("Makefile", "a:", "b:", "Run `make soak`. See `notes/Kiln.md` and `lead_glaze`.", None),
    ],
)
def test_only_what_this_repository_declared_and_lost_is_listed(hippo, path, was, now, said, name):
    hippo.configure(encoder="", token_encoding="")
    commit(hippo, {".hippo/hippo.toml": "", "notes/Firing.md": f"# Firing\n\n{said}\n", path: f"{was}\n"})
    commit(hippo, {path: now and f"{now}\n"})
    assert names(hippo) == ([name] if name else [])


def test_a_name_lives_on_in_tracked_code_that_an_ignore_rule_happens_to_fit(hippo):
    hippo.configure(encoder="", token_encoding="")
    note = "# Firing\n\nCall `CoolDown`, then `OpenDoor`.\n"
    commit(hippo, {".hippo/hippo.toml": "", "notes/Firing.md": note, "a.go": "func CoolDown() {\nfunc OpenDoor() {\n"})
    commit(hippo, {"a.go": "", "cmd/kiln/main.go": "func CoolDown() {\n"})
    commit(hippo, {".gitignore": "kiln\n"})
    assert names(hippo) == ["OpenDoor"]
