"""How a proposal becomes an edit, and what its reviewer is shown."""

import pytest
from checkouts import commit
from dreams import PATH, Studio

CODE = "HOLD_MINUTES = 35  # the glaze firing holds\nRAMP_MINUTES = 97\n"
HOLD = {"file": "kiln.py", "quote": "HOLD_MINUTES = 35"}


def change(old, new, *evidence):
    return {"note": PATH, "old": old, "new": new, "evidence": evidence or [HOLD], "reason": "r"}


def dreamt(hippo, note, *proposals, files=None):
    studio = Studio(hippo, note)
    commit(hippo, {"kiln.py": CODE, **(files or {})})
    studio.script(*proposals)
    return studio, [outcome["status"] for outcome in studio.dream("--note", PATH)["proposals"][: len(proposals)]]


def accepted(studio):
    studio.hippo.run("review", "accept", *(item["id"] for item in studio.pending()))
    return studio.note.read_text()


@pytest.mark.parametrize(
    ("frame", "old", "new"),
    [
        ("- {}\n", "Glaze (planned)\n- Hold for 20", "Glaze\n- Hold for 35"),
        ("{}\n", "Glaze it (planned).\n\nHold for 20", "Glaze it\n\nHold for 35"),
        ("```\n{}\n```\n", "fire --slow\nhold 20", "fire\nhold 35"),
    ],
)
def test_a_line_break_beside_the_changed_words_is_kept(hippo, frame, old, new):
    studio, _ = dreamt(hippo, "# Firing\n\n" + frame.format(old), change(old, new))
    assert accepted(studio) == "# Firing\n\n" + frame.format(new)


def test_many_changes_share_a_short_review_that_claims_no_idle_search(hippo):
    lines = [f"- Shelf {number} takes ESLint pots (planned)" for number in range(50)]
    proposals = [change(line, line.replace("ESLint ", "")) for line in lines]
    studio, fates = dreamt(hippo, "# Firing\n\n" + "\n".join(lines) + "\n", *proposals)
    (review,) = studio.prompts("review")
    assert fates == ["pending"] * 50
    assert review.count("Shelf 7 takes") == review.count("HOLD_MINUTES") == 1
    assert "Shelf 7 takes [-ESLint -]pots" in review and "not in the code" not in review


def test_what_redaction_leaves_in_the_whole_note_is_no_secret(hippo):
    row = "| **Argon2** | Password hashing (server-side only) | 20 |"
    note = f"# Firing\n\n| Algorithm | Use | Cost |\n|---|---|---|\n{row}\n"
    new = row.replace(" only", "")
    studio, _ = dreamt(hippo, note, change(row, new))
    assert "Argon2" in studio.prompts("review")[0]
    assert new in accepted(studio)


@pytest.mark.parametrize(("name", "fate"), [("@noble/ed25519", "pending"), ("ghp_" + "a1B2c3" * 6, "refused")])
def test_a_name_that_the_cited_file_shows_is_no_secret(hippo, name, fate):
    cited = {"file": "package.json", "quote": '"dependencies"'}
    files = {"package.json": f'{{"dependencies": {{\n"{name}": "^2.2.3"\n}}}}\n'}
    proposal = change("none", f"`{name}`", cited)
    assert dreamt(hippo, "# Firing\n\n- Password: none\n", proposal, files=files)[1] == [fate]


def test_sums_globs_and_untracked_paths_wait_and_only_a_real_at_sign_is_written(hippo):
    claims = ["It all takes 117 minutes.", "It can fax.", "See `out/log.txt`.", "Ask @kiln to hold.", "It vents."]
    note = "\n\n".join(["# Firing", *claims]) + "\n"
    studio, fates = dreamt(
        hippo,
        note,
        change("117", "132"),
        change("It can fax.", "", {"absent": "fax", "in": ["*.py", "*.sh"]}),
        change("See `out/log.txt`.", "", {"absent": "out/log.txt"}),
        change("Ask ＠kiln to hold", "Ask ＠kiln or ＠glaze to hold"),
        change("It vents.", "", {"absent": "RAMP_MINUTES", "in": "*.py"}),
        files={"clean.sh": "rm out/log.txt\n"},
    )
    assert fates == ["pending"] * 4 + ["refused"]
    assert "git tracks no such path, but the code names it" in studio.prompts("review")[0]
    assert accepted(studio) == "# Firing\n\nIt all takes 132 minutes.\n\nAsk @kiln or @glaze to hold.\n\nIt vents.\n"


@pytest.mark.parametrize(
    ("other", "fate"), [(", by hand", "pending"), (" (planned)", "pending"), (" with care", "applied")]
)
def test_changes_to_one_sentence_or_to_a_heading_and_its_body_wait_together(hippo, other, fate):
    note = "# Firing (planned)\n\nThe glaze firing holds for 20 minutes, by hand.\n\nUnload it with care.\n"
    _, fates = dreamt(hippo, note, change("20 minutes", "35 minutes"), change(other, ""))
    assert fates == [fate, "pending"]


def test_a_reviewer_whose_replies_stay_malformed_fails_the_run_and_the_next_tries_again(hippo):
    studio = Studio(hippo, "The glaze holds for 20 minutes.\n")
    commit(hippo, {"kiln.py": "HOLD_MINUTES = 35\n"})
    cited = {"file": "kiln.py", "quote": "HOLD_MINUTES = 35"}
    change = {"note": "notes/Firing.md", "old": "20 minutes", "new": "35 minutes", "evidence": [cited]}
    studio.script(change, review=["{}"])
    assert "malformed" in studio.dream(code=1)["failure"]
    studio.script(change)
    assert [each["status"] for each in studio.dream()["changes"]] == ["applied"]


def test_a_run_says_when_another_would_settle_more(hippo):
    studio = Studio(hippo, "The glaze holds for 20 minutes.\n")
    commit(hippo, {"kiln.py": "HOLD_MINUTES = 35\n"})
    forged = {"file": "kiln.py", "quote": "HOLD_MINUTES = 40"}
    studio.script({"note": "notes/Firing.md", "old": "20 minutes", "new": "40 minutes", "evidence": [forged]})
    assert "again for 1 section" in hippo.run("dream").stdout
    studio.script()
    assert "dream` again" not in hippo.run("dream").stdout
