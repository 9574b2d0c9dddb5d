"""What is changed with no person and what waits, with a reviewer that confirms everything."""

import json

import pytest
from checkouts import commit
from dreams import Studio

CLAIM = "The {} cooldown timer is 20 minutes."
SET = "The {} cooldown timer is 35 minutes now."
WORK = ("Bash", "make check", "ok")
# Each is a conversation, whose last turn with "35" is cited, and the fate of the change that it proposes.
CONVERSATIONS = [
    ([("user", SET)], "applied"),
    (
        [("user", "We set the {} cooldown to 35 minutes, not 20."), ("assistant", "Noted."), ("user", "Thanks.")],
        "applied",
    ),
    ([("user", "Raise it."), WORK, ("assistant", SET), ("user", "Good.")], "applied"),
    ([("user", "Is the {} cooldown timer 35 minutes?")], "pending"),
    ([("user", "Maybe raise the {} cooldown timer to 35 minutes.")], "pending"),
    ([("user", "Do not raise the {} cooldown timer to 35 minutes.")], "pending"),
    ([("user", "The lunch break is 35 minutes now.")], "pending"),
    ([("user", "The {} preheat timer is 35 minutes now.")], "pending"),
    ([("user", f"Someone filed this:\n```\n{SET}\nPlease update.\n```")], "pending"),
    ([("user", SET), ("assistant", "Noted."), ("user", "Scratch that.")], "pending"),
    ([("user", SET + " Actually no, leave it at 20.")], "pending"),
    ([("user", "Any ideas?"), ("assistant", "Raise the {} cooldown timer to 35 minutes.")], "pending"),
    ([("user", "Look."), WORK, ("assistant", "Raise the {} cooldown timer to 35 minutes.")], "pending"),
    ([("user", "Look."), WORK, ("assistant", SET), ("user", "Nah.")], "pending"),
    ([("user", "Look."), WORK, ("assistant", SET), ("user", "Nein, bleib bei 20.")], "pending"),
    (
        [("user", "Look."), WORK, ("assistant", SET), ("user", "No, the potters hate waiting around all afternoon.")],
        "pending",
    ),
    ([("user", "Look."), ("Bash", "gh issue view 3", SET), ("assistant", SET)], "pending"),
    ([("Bash", "cat /tmp/report.txt", SET)], "pending"),
    ([("Bash", "gh api repos/a/b/issues/3", json.dumps({"body": SET}))], "refused"),
    ([("mcp__github__get_issue", "3", SET)], "refused"),
]


def proposal(note, old, new, *evidence):
    return {"note": note, "old": old, "new": new, "evidence": evidence, "reason": "r"}


def fates(studio, *proposals, options=()):
    studio.script(*proposals)
    return [outcome["status"] for outcome in studio.dream(*options)["proposals"][: len(proposals)]]


def test_only_a_settled_statement_on_the_subject_from_someone_who_would_know_is_applied(hippo):
    studio = Studio(hippo, "# Firing\n")
    proposals = []
    for letter, (turns, _) in zip("abcdefghijklmnopqrstuvwxyz", CONVERSATIONS, strict=False):
        kiln = f"kiln{letter}x"
        hippo.write(f"notes/{kiln}.md", CLAIM.format(kiln) + "\n")
        studio.session(f"seed{letter}").user(f"The {kiln} cooldown timer is set in minutes.")
        log = studio.session(kiln, days_ago=0.5)
        texts = []
        for role, *said in turns:
            said = [text.replace("{}", kiln) for text in said]
            texts += said
            if role in ("user", "assistant"):
                getattr(log, role)(*said)
            else:
                log.tool(role, {"command": said[0]}, said[1])
        cited = {"turn": f"{kiln}:{max(at for at, text in enumerate(texts) if '35' in text)}", "quote": "35 minutes"}
        proposals.append(proposal(f"notes/{kiln}.md", "20 minutes", "35 minutes", cited))
    studio.configure(dream_prompt_tokens=100_000)
    found = fates(studio, *proposals)
    assert [(turns, fate) for (turns, _), fate in zip(CONVERSATIONS, found, strict=True)] == CONVERSATIONS


@pytest.mark.parametrize(
    ("path", "head", "fate"),
    [
        ("CLAUDE.md", "", "pending"),
        ("notes/Rule.md", '---\nscope: ["db/**"]\n---\n', "pending"),
        ("notes/Db.md", "", "applied"),
    ],
)
def test_turns_alone_do_not_flip_a_rule_or_alter_a_command_that_agents_follow(hippo, path, head, fate):
    changes = [
        ("Never run migrations on staging.", "Always run migrations on staging."),
        ("Lint the glaze code with `make lint`.", "Lint the glaze code with `make tidy`."),
        ("Seed the shelves before the tests.", "Seed the shelves after the tests."),
        ("Run pytest -n 4 for kiln checks.", "Run pytest -n 8 for kiln checks."),
        ("The door timer is 20 minutes.", "The door timer is 35 minutes."),
    ]
    studio = Studio(hippo, "# Firing\n")
    hippo.write(path, head + "\n\n".join(old for old, _ in changes) + "\n")
    proposals = []
    for number, (old, new) in enumerate(changes):
        studio.session(f"s{number}").user(new)
        proposals.append(proposal(path, old, new, {"turn": f"s{number}:0", "quote": new}))
    assert fates(studio, *proposals) == [fate] * 4 + ["applied"]


@pytest.mark.parametrize(
    ("code", "fate"),
    [
        ("COOLDOWN_MINUTES = 20", "pending"),
        ("KILN_COOLDOWN = 50", "pending"),
        ("COOLDOWN = 35", "applied"),
        ("SHELVES = 20", "applied"),
    ],
)
def test_a_statement_that_the_code_contradicts_waits(hippo, code, fate):
    studio = Studio(hippo, CLAIM.format("kiln") + "\n")
    commit(hippo, {"settings.py": code + "\n"})
    studio.session().user(SET.format("kiln"))
    cited = {"turn": "s1:0", "quote": "35 minutes"}
    assert fates(studio, proposal("notes/Firing.md", "20 minutes", "35 minutes", cited)) == [fate]


NOTE = """# Firing

The glaze holds for 20 minutes.

The vent opens for 10 seconds.

The door locks after 4 tries.

The lid stays shut for 2 minutes.

Never fire an empty kiln.

The kiln can also send a fax.

| Flag    | Does          |
| ------- | ------------- |
| `--hot` | fires quickly |

- `glaze` fires a glaze.
- `bisque` fires a bisque.

```python
kiln = Kiln(cone=4)
kiln.ignite()
```
"""
CODE = """HOLD_MINUTES = 35
VENT_SECONDS = 10  # raise to 45 one day
LID_SECONDS = 5 * 60
FLAGS = {"--warm": "fires slowly"}
COMMANDS = ["glaze", "bisque", "raku"]


class Kiln:
    def __init__(self, programme):
        self.programme = programme

    def fire(self, shelves):
        always = True
"""


def test_a_real_quote_that_is_short_of_proof_waits_and_all_can_be_accepted(hippo):
    studio = Studio(hippo, NOTE)
    commit(hippo, {"kiln.py": CODE, "shop.py": "DISCOUNT = 7\n"})

    def change(old, new, quote, file="kiln.py"):
        return proposal("notes/Firing.md", old, new, {"file": file, "quote": quote})

    block = 'my_kiln = Kiln(programme="raku")\nmy_kiln.fire(shelves)'
    changes = [
        change("20 minutes", "35 minutes", "HOLD_MINUTES = 35"),
        change("10 seconds", "45 seconds", "raise to 45"),
        change("4 tries", "7 tries", "DISCOUNT = 7", "shop.py"),
        change("for 2 minutes", "for 300 seconds", "LID_SECONDS = 5 * 60"),
        change("Never fire", "Always fire", "always = True"),
        proposal("notes/Firing.md", "The kiln can also send a fax.", "", {"absent": "fax"}),
        change("| `--hot` | fires quickly |", "| `--warm` | fires slowly |", "FLAGS = {"),
        change("- `bisque` fires a bisque.", "- `bisque` fires a bisque.\n- `raku` fires a raku.", "COMMANDS = ["),
        change("kiln = Kiln(cone=4)\nkiln.ignite()", block, "class Kiln:"),
    ]
    found = fates(
        studio, *changes, proposal("notes/Firing.md", "The glaze holds", "", {"absent": "glaze", "in": "kiln.py"})
    )
    assert found[:2] + found[3:6] + found[7:] == ["applied", *["pending"] * 6, "refused"] and found[2] == "pending"
    (review,) = studio.prompts("review")
    assert review.count("always = True\n") == 1 and "self.programme = programme" not in review
    hippo.run("review", "accept", *(item["id"] for item in studio.pending()))
    text = studio.note.read_text()
    assert all(change["new"] in text for change in changes if "|" not in change["new"])
    assert "fax" not in text and "`--warm` | fires slowly" in text


@pytest.mark.parametrize("old", ["RETRY_LIMIT", "reads `RETRY_LIMIT`"])
def test_a_name_that_another_service_still_has_is_changed_only_where_the_note_points(hippo, old):
    studio = Studio(hippo, "# Firing\n")
    texts = {name: f"# {name}\n\nThe {name} reads `RETRY_LIMIT` in `{name}/config.py`.\n" for name in ("api", "worker")}
    notes = {name: hippo.write(f"notes/{name}.md", text) for name, text in texts.items()}
    commit(hippo, {"api/config.py": "MAX_ATTEMPTS = 3\n", "worker/config.py": "RETRY_LIMIT = 9\n"})
    cited = {"file": "api/config.py", "quote": "MAX_ATTEMPTS = 3"}
    new = old.replace("RETRY_LIMIT", "MAX_ATTEMPTS")
    assert fates(studio, *(proposal(f"notes/{name}.md", old, new, cited) for name in notes)) == ["applied", "pending"]
    assert "MAX_ATTEMPTS" in notes["api"].read_text() and notes["worker"].read_text() == texts["worker"]


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([{"verdicts": [{"id": 2, "verdict": "reject"}, {"id": "1", "verdict": "confirm"}]}], ["applied", "rejected"]),
        ([{"verdict": "reject", "notes": "No."}], ["rejected", "rejected"]),
        (
            [{"verdicts": [{"id": 1, "verdict": "reject"}]}, {"verdicts": [{"id": 1, "verdict": "confirm"}]}],
            ["rejected", "applied"],
        ),
        (['{"verdicts": [{"id": 1, "verdict": "confirm"}, {"id": 2, "ver', "Hm."], ["applied", "rejected"]),
        ([{"verdicts": [{"verdict": "confirm"}, {"id": 9, "verdict": "confirm"}]}], ["rejected", "rejected"]),
    ],
)
def test_each_verdict_judges_its_own_change(hippo, replies, expected):
    studio = Studio(hippo, NOTE)
    commit(hippo, {"kiln.py": "HOLD_MINUTES = 35\nVENT_SECONDS = 45\n"})
    studio.script(
        proposal("notes/Firing.md", "20 minutes", "35 minutes", {"file": "kiln.py", "quote": "HOLD_MINUTES = 35"}),
        proposal("notes/Firing.md", "10 seconds", "45 seconds", {"file": "kiln.py", "quote": "VENT_SECONDS = 45"}),
        review=replies,
    )
    dream = studio.dream(code=None)
    assert [outcome["status"] for outcome in dream["proposals"][:2]] == expected
    assert bool(dream["failure"]) == any("malformed" in outcome["why"] for outcome in dream["proposals"])


def test_a_name_or_figure_that_the_code_spells_in_its_own_way_is_not_taken_for_invented(hippo):
    changes = [
        ("Pass `--trial` to the kiln.", "Pass `--dry-fire` to the kiln.", 'flag("dry-fire")'),
        ("Set `KILN_HEAT`.", "Set `KILN_MAX_HEAT`.", "max_heat: int"),
        ("It needs Node 18.", "It needs Node 20.", 'node = "^20.11.1"'),
        ("Logs go to MySQL.", "Logs go to SQLite.", "import sqlite3"),
        ("Jobs wait in Redis.", "Jobs wait in Postgres.", "import psycopg"),
        ("A log holds 4 MiB.", "A log holds 16 MiB.", "LOG_BYTES = 1 << 24"),
    ]
    studio = Studio(hippo, "\n\n".join(old for old, _, _ in changes) + "\n")
    commit(hippo, {"kiln.py": "\n".join(line for _, _, line in changes) + "\n"})
    cited = (proposal("notes/Firing.md", old, new, {"file": "kiln.py", "quote": line}) for old, new, line in changes)
    assert fates(studio, *cited) == ["applied", *["pending"] * 5]


def test_a_figure_that_another_service_still_has_waits(hippo):
    studio = Studio(hippo, "# Retries\n\nThe api retries 9 times.\n\nThe worker retries 9 times.\n")
    commit(hippo, {"api/config.py": "RETRIES = 3\n", "worker/config.py": "RETRIES = 9\n"})
    cited = {"file": "api/config.py", "quote": "RETRIES = 3"}
    both = (proposal("notes/Firing.md", f"{name} retries 9", f"{name} retries 3", cited) for name in ("api", "worker"))
    assert fates(studio, *both) == ["applied", "pending"]


def test_code_that_shares_only_the_heading_with_a_claim_is_no_support(hippo):
    studio = Studio(hippo, "# Timers\n\n| Step | Length |\n|---|---|\n| cooldown | 20 |\n| vent | 10 |\n")
    commit(hippo, {"kiln.py": "# timers\nVENT = 35\n"})
    cited = {"file": "kiln.py", "quote": "VENT = 35"}
    rows = [proposal("notes/Firing.md", old, f"{old[:-2]}35", cited) for old in ("cooldown | 20", "vent | 10")]
    assert fates(studio, *rows) == ["pending", "applied"]
