"""`hippo stale`: names that the code has lost, and names that only look so."""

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
"""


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
    assert "notes/Firing.md:7 kiln/shelves.py: moved to kiln/racks.py" in hippo.run("stale").stdout


def test_examples_other_projects_the_past_and_what_is_meant_are_not_stale(hippo, moved):
    hippo.write("notes/Firing.md", INNOCENT)
    hippo.write("notes/adr/0001-vents.md", "# Vents\n\nWe cool the kiln with `open_vents`.\n")
    assert hippo.json("stale", "--check")["claims"] == []


def test_the_agents_files_count_however_they_are_saved_and_so_does_work_not_yet_committed(hippo, moved):
    hippo.write("notes/Firing.md", "# Firing\n")
    hippo.write("CLAUDE.md", "# Kiln\r\n\r\nCall `begin_firing`.\r\n".encode("utf-16"))
    hippo.write("kiln/firing.py", "# begin_firing is on its way out\n")
    (claim,) = hippo.json("stale")["claims"]
    assert (claim["note"], claim["line"], claim["commit"]) == ("CLAUDE.md", 3, None)


def test_a_shallow_clone_and_a_folder_outside_git_say_what_they_cannot_know(hippo, moved):
    git(hippo.scratch, "clone", "-q", "--depth=1", hippo.cwd.as_uri(), "clone")
    assert "shallow" in hippo.run("stale", cwd=hippo.scratch / "clone").stderr
    (hippo.scratch / "clone/.git").rename(hippo.scratch / "aside")
    assert "git tracks no file" in hippo.json("stale", cwd=hippo.scratch / "clone")["limit"]


def test_doctor_counts_them_and_a_served_section_says_so_until_it_is_mended(hippo, moved):
    assert "7 stale claims" in hippo.run("doctor", code=None).stdout
    hippo.run("stale")
    task = ("context", "--words", "--task", "where does a firing begin, and how long does it hold")
    assert "(Stale: the code no longer has start_firing," in hippo.run(*task).stdout
    hippo.write("notes/Firing.md", "# Firing\n\nA firing begins in `begin_firing()`, and holds for `HOLD_MINUTES`.\n")
    served = hippo.run(*task).stdout
    assert "begin_firing" in served and "Stale" not in served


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


GLAZES = {
    "package.json": '{"scripts": {\n  "build": "cd shop && npm run bundle"\n}}\n',
    "shop/package.json": '{"scripts": {\n  "bundle": "esbuild"\n}}\n',
    "kiln/glazes/mixing.py": (
        "ash_glaze = salt_glaze = tin_glaze = lint = 1\nmaxHeat = 2\n\n"
        "# Deprecated: use stir_glaze.\ndef mix_glaze(): ...\ndef stir_glaze(): ...\n"
        'SHARDS = join(root, "tmp", "shards")\nFOLDER, FILE, BUTTON = ".kiln", "glazes.json", "Stir the Batch"\n'
        'if "dip_time" in settings:\n    fail("that setting was removed")\n'
    ),
    "kiln/glazes/sieving.py": (
        'def sieve_glaze(): ...\nglazeTile = "tmp/shards"\ndip_time = 3\n'
        'BUTTONS = "Sieve the batch", "Stir the batch", "Node.js"\n'
    ),
    ".kiln/glazes.json": "{}\n",
    ".kiln/old.json": "[]\n",
    "tests/test_glazes.py": 'assert "sieve_glaze" not in dir(mixing)\n',
}


@pytest.mark.parametrize(
    ("stale", "why", "true"),
    [
        ("Call `mix_glaze`.", "only as deprecated", "Call `stir_glaze`. `mix_glaze` is a legacy alias."),
        ("Call `sieve_glaze`.", "removed from kiln/glazes/sieving.py", "Call `stir_glaze`, not `sieve_glaze`."),
        (
            "Glazes: `ash_glaze`, `salt_glaze`, `lead_glaze`, `tin_glaze`.",
            "the names listed with it",
            "Settings: `ash_glaze`, `salt_glaze`, `max_heat`, `my_glaze`, `tin_glaze`.",
        ),
        (
            "- `ash_glaze`: grey\n- `salt_glaze`: rough\n- `tin_glaze`: white\n- `lead_glaze`: clear",
            "the names listed with it",
            "| Name | For |\n|-|-|\n| `ash_glaze` | `wood_ash`, `ashes` |\n| `salt_glaze` | |\n| `tin_glaze` | |",
        ),
        ("See `kiln/mixing.py`.", "there is kiln/glazes/mixing.py", "See `glazes/mixing.py` and `other/mixing.py`."),
        ("```sh\nnpm run bundle\n```", "though shop/package.json has", "```sh\ncd shop\nnpm run bundle\n```"),
        ("Run `npm run lint`.", "has no such task", "Run `npm run build` or `bun run lint`."),
        ("Set `dip_time`.", "removed from kiln/glazes/sieving.py", "Set `ash_glaze`."),
        ('Click "Sieve the batch".', "removed from kiln/glazes/sieving.py", 'Click "Stir the batch", or "Save as".'),
        ("See `.kiln/old.json`.", "deleted in", "Write your own `.kiln/glazes.json`, in Node.js."),
        ("Set `glazeTile`.", "removed from", "Shards go to `tmp/shards`.\n\n```js\nconst glazeTile = 1\n```"),
    ],
)
def test_a_name_that_lingers_or_never_was_is_told_from_its_true_look_alike(hippo, moved, stale, why, true):
    commit(hippo, GLAZES)
    commit(hippo, dict.fromkeys(["kiln/glazes/sieving.py", ".kiln/glazes.json", ".kiln/old.json"]))
    hippo.write("notes/Firing.md", f"# Glazes\n\n{stale}\n")
    hippo.write("notes/True.md", f"# Glazes\n\n{true}\n")
    (claim,) = hippo.json("stale")["claims"]
    assert claim["note"] == "notes/Firing.md" and why in claim["why"]
