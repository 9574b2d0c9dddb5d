"""A waiting change lands where it was meant, while its evidence holds, or not at all."""

import json
import random

import pytest
from checkouts import commit, git
from dreams import PATH, Studio, fix
from lessons import LINT, Pupil

from hippo.notes.note_files import NoteFile
from hippo.review.anchors import anchored, anchors_of, carried
from hippo.review.changes import NoteChange, Refusal, Splice
from hippo.text.digests import digest

LINES = ["It holds for 20 minutes.", "Wait 120 minutes.", "It cools for 20 minutes.", "Wait 1.20 minutes.", "Be brief."]
HEADINGS = ["## Glaze", "## Bisque", "### Example"]


def as_note(text):
    return NoteFile("n.md", text.encode(), text, b"", "utf-8")


def test_an_anchor_finds_its_own_words_or_none_however_the_note_is_edited():
    chance = random.Random(11)
    found = refused = 0
    for _ in range(1500):
        # Each paragraph has a number that the note does not show, by which the test knows it from its twins.
        parts = [(number, chance.choice(LINES + HEADINGS)) for number in range(chance.randint(1, 9))]
        target = (-1, LINES[0])
        parts.insert(chance.randint(0, len(parts)), target)

        def written(parts, target=target):
            before = "".join(f"{text}\n\n" for _, text in parts[: parts.index(target)]) if target in parts else None
            return as_note("".join(f"{text}\n\n" for _, text in parts)), before is not None and len(before) + 13

        note, start = written(parts)
        anchors = anchors_of(note, start, start + 10)
        assert anchored(note, "20 minutes", anchors) == start
        if chance.random() < 0.5:
            parts[parts.index(target)] = (-2, "It holds for 35 minutes.")
        for _ in range(chance.randint(0, 3)):
            parts.insert(chance.randint(0, len(parts)), (-3, chance.choice(LINES[1:])))
        note, start = written(parts)
        try:
            assert anchored(note, "20 minutes", anchors) == start
            found += 1
        except Refusal:
            refused += 1
    assert found > 500 and refused > 500


def test_two_changes_give_the_same_note_in_either_order():
    chance = random.Random(5)
    for _ in range(1000):
        words = [f"w{at}" for at in range(12)]
        note = as_note(" ".join(words) + "\n")
        both = list(words)
        splices = []
        for at, word in zip(chance.sample(range(0, 12, 2), 2), ("x", "y z"), strict=True):
            first = chance.randint(0, at)
            last = chance.randint(at + 1, 12)
            both[at] = chance.choice([word, f"{words[at]} {word}"])
            start = len(" ".join([*words[:first], ""]))
            new = " ".join([*words[first:at], both[at], *words[at + 1 : last]])
            splices.append(Splice(start, len(" ".join(words[:last])), new))
        for one, other in (splices, splices[::-1]):
            change = NoteChange(note, (one,))
            assert NoteChange(change.after, (carried(other, change),)).after.text == " ".join(both) + "\n"
            assert carried(one, change) is None


NOTE = "# Kiln\n\n## Glaze\n\nThe kiln holds for 20 minutes at cone 6.\n"
CODE = "HOLD_MINUTES = 35\nKILN_CONE = 8\n"
HOLD = {**fix(), "evidence": [{"file": "kiln.py", "quote": "HOLD_MINUTES = 35"}]}


@pytest.fixture
def studio(hippo):
    studio = Studio(hippo, NOTE)
    commit(hippo, {"kiln.py": CODE, ".gitignore": ".hippo/\n"})
    return studio


def queued(studio, *proposals):
    studio.script(*proposals)
    studio.dream("--dry-run")
    studio.script()
    return [item["id"] for item in studio.pending()]


@pytest.mark.parametrize(("released", "lead"), [(False, "## Bisque"), (False, "For bisque:"), (True, "## Bisque")])
def test_a_change_that_was_made_by_hand_does_not_move_to_a_twin(studio, released, lead):
    (item,) = queued(studio, HOLD)
    if released:
        file = studio.hippo.cwd / f".hippo/review/{item}.json"
        where = digest("The kiln holds for ", "20 minutes at cone 6.")
        replacement = {"note": PATH, "old": "20 minutes", "new": "35 minutes", "where": where}
        file.write_text(json.dumps({**json.loads(file.read_text()), "details": {"replacements": [replacement]}}))
        assert studio.pending()[0]["problem"] is None
    edited = NOTE.replace("20", "35") + f"\n{lead}\n\nThe kiln holds for 20 minutes at cone 6.\n"
    studio.note.write_text(edited)
    studio.dream()
    assert "edited since" in studio.hippo.run("review", "accept", item, code=1).stderr
    assert studio.note.read_text() == edited


@pytest.mark.parametrize(
    ("quote", "code"), [("HOLD_MINUTES = 35", "= 20"), ("HOLD_MINUTES = 35", "= 350"), ("HOLD_MINUTES", "= 20")]
)
def test_nothing_is_applied_on_a_branch_that_lacks_its_evidence(studio, quote, code):
    hippo = studio.hippo
    (item,) = queued(studio, {**HOLD, "evidence": [{"file": "kiln.py", "quote": quote}]})
    git(hippo.cwd, "checkout", "-qb", "other")
    commit(hippo, {"kiln.py": CODE.replace("= 35", code)})
    studio.dream()
    assert "does not hold here" in hippo.run("review", "accept", item, code=1).stderr
    assert studio.note.read_text() == NOTE
    git(hippo.cwd, "checkout", "-q", "-")
    studio.dream()
    assert "35 minutes" in studio.note.read_text()


def test_a_removal_is_not_accepted_once_the_code_has_the_thing_again(studio):
    (item,) = queued(studio, {**fix(" at cone 6", ""), "evidence": [{"absent": "cone"}]})
    commit(studio.hippo, {"cones.py": "cone = 6\n"})
    assert "not absent" in studio.hippo.run("review", "accept", item, code=1).stderr


def test_what_a_dry_run_left_waits_if_the_person_has_since_declined_it(studio):
    commit(studio.hippo, {"kiln.py": "SHELVES = 3\n"})
    log = studio.session().user("The kiln holds for 35 minutes now.")
    queued(studio, fix())
    log.assistant("Noted.").user("Scratch that.")
    studio.dream()
    assert studio.note.read_text() == NOTE and len(studio.pending()) == 1


def test_two_changes_to_one_sentence_can_both_be_accepted(studio):
    claim = "The kiln holds for 20 minutes at cone 6."
    cone = {**fix(claim, claim.replace("6", "8")), "evidence": [{"file": "kiln.py", "quote": "KILN_CONE = 8"}]}
    studio.hippo.run("review", "accept", *queued(studio, HOLD, cone))
    assert studio.note.read_text() == NOTE.replace("20", "35").replace("6", "8")


def test_twins_can_both_be_mended(studio):
    text = "# Kiln\n\nGlaze:\n\nIt holds for 20 minutes.\n\nBisque:\n\nIt holds for 20 minutes.\n"
    studio.note.write_text(text)
    olds = [f"{firing}:\n\nIt holds for 20" for firing in ("Glaze", "Bisque")]
    studio.hippo.run(
        "review", "accept", *queued(studio, *({**HOLD, "old": old, "new": old[:-2] + "35"} for old in olds))
    )
    assert studio.note.read_text() == text.replace("20", "35")


def test_a_lesson_replaces_its_own_sentence_and_no_namesake(hippo):
    pupil = Pupil(hippo)
    note = hippo.write("notes/Git.md", "# Git\n\nFor docs: Skip the linter.\n\n## Code\n\n- Skip the linter.\n")
    before = note.read_text()
    item = pupil.proposed(note="notes/Git.md", contradicts=True, old="Skip the linter.")
    note.write_text(before.replace("## Code", "## Code\n\nLint.\n\n## Spikes"))
    assert "edited since" in hippo.run("review", "accept", item, code=1).stderr
    note.write_text(before)
    hippo.run("review", "accept", item)
    assert note.read_text().startswith(f"# Git\n\nFor docs: Skip the linter.\n\n## Code\n\n- {LINT}")
