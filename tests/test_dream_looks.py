"""A model that looks at the code: what it is answered, what carries over, and what a later run checks again."""

import pytest
from checkouts import commit, git, moved_on
from dreams import PATH, Studio

NOTE = """# Firing

## Loading

Wear gloves near the door.

## Holding

The kiln holds for 20 minutes (`HOLD_MINUTES`). It then cools.
"""
SAFETY = "class Safety:\n    def wear(self):\n        return 'leather mittens'\n"
MITTENS = {
    "note": PATH,
    "old": "Wear gloves",
    "new": "Wear mittens",
    "evidence": [{"file": "shop/safety.py", "quote": "return 'leather mittens'"}],
}
DONE = {"proposals": []}


def looking(*looks, **more):
    return {"proposals": [], "look": looks, **more}


@pytest.fixture
def studio(hippo):
    studio = Studio(hippo, NOTE)
    moved_on(hippo)
    commit(hippo, {"shop/safety.py": SAFETY})
    return studio


def answer(studio, *looks):
    studio.script(propose=[looking(*looks), DONE])
    studio.dream("--note", PATH)
    return studio.prompts()[1]


def checked(studio):
    """The headings of the sections that a run checks now."""
    headings = [section["heading"] for section in studio.dream("--plan")["sections"]]
    assert bool(studio.dream()["calls"]) == bool(headings)
    return headings


def test_the_model_lists_searches_reads_and_then_corrects(studio):
    looks = [{"list": "shop"}, {"grep": "class Saf", "in": "*.py", "after": 0}, {"read": "./shop/safety.py"}]
    studio.script(propose=[*map(looking, looks), {"proposals": [MITTENS]}])
    studio.dream()
    _, listed, found, read = studio.prompts()
    assert '{"list": "shop"}: safety.py' in listed
    assert "class Safety:" in found and "leather" not in found
    assert f"[line 1]\n{SAFETY}" in read
    assert "Wear mittens" in studio.note.read_text()
    assert checked(studio) == []


@pytest.mark.parametrize(
    ("within", "is_found"),
    [
        *((spec, True) for spec in ("shop", "shop/", "./shop/*.py", "**/*.{py,go}", ".", ":!kiln", ["kiln", "shop"])),
        *((spec, False) for spec in ("sho", "*.go", ":(exclude)shop", "../shop", "--no-index")),
    ],
)
def test_a_search_keeps_to_its_pathspec(studio, within, is_found):
    assert ("leather mittens" in answer(studio, {"grep": "(?i)LEATHER", "in": within})) == is_found


def test_no_look_reaches_what_is_untracked_ignored_linked_or_secret(studio):
    hippo = studio.hippo
    studio.configure(redact=[r"DOOR-\d+"])
    hippo.write("build/own.py", "marigold\n")
    git(hippo.cwd, "add", "-f", "build/own.py")
    outside = hippo.write("../outside.py", "marigold\n")
    (hippo.cwd / "link.py").symlink_to("build/own.py")
    commit(hippo, {".env.staging": "A=marigold\n", "door.py": "OPENS_WITH = 'DOOR-4411'\n"})
    hippo.write("draft.py", "marigold\n")
    paths = ("build/own.py", "link.py", ".env.staging", "draft.py", "../outside.py", str(outside), ".git/config")
    looks = [look for path in paths for look in ({"read": path}, {"grep": ".", "in": path})]
    prompt = answer(studio, *looks, {"grep": "mari.old"}, {"list": ".."}, {"grep": "DOOR.44|redacted"})
    assert not any(text in prompt for text in ("marigold", "[core]", "OPENS_WITH"))
    assert "OPENS_WITH = '[redacted" in answer(studio, {"grep": "OPENS_"})


def test_odd_looks_neither_hang_nor_fail(studio):
    commit(studio.hippo, {"a.txt": "a" * 900 + "!\n"})
    patterns = ("(a+)+$", "((a{999}){999}){999}", "", "\0", "\ud800", "wear(")
    odd = [7, None, {}, {"read": 7}, {"read": "a.txt", "lines": [10**30, -1]}, {"grep": "a", "in": "{" * 999}]
    prompt = answer(
        studio, *odd, *({"grep": pattern, "in": "*a*a*a*a*a*a*.*"} for pattern in patterns), {"grep": "wear("}
    )
    assert "sought as plain text" in prompt and "def wear(self):" in prompt


def test_a_cut_answer_says_how_to_get_the_rest_and_lines_keep_their_numbers(studio):
    key = "-----BEGIN PRIVATE KEY-----\n" + f"{'MIIEvQIBADANBgkq' * 4}\n" * 4 + "-----END PRIVATE KEY-----\n"
    commit(studio.hippo, {"long.py": key + "".join(f"step('number {at}')\n" for at in range(7, 9000))})
    prompt = answer(studio, {"read": "long.py"}, {"read": "shop/safety.py"}, {"grep": "step"})
    assert 'short: read "lines" from' in prompt and "Cut at 200 hits" in prompt and SAFETY in prompt
    assert "number 8000" not in prompt and "MIIE" not in prompt
    assert "[line 8000]\nstep('number 8000')\n`" in answer(studio, {"read": "long.py", "lines": [8000, 8000]})


def test_later_prompts_have_the_open_sections_the_findings_and_the_fate_of_proposals(studio):
    studio.configure(dream_prompt_tokens=3000)
    studio.hippo.write("notes/Wheel.md", "# Wheel\n\n" + "The wheel is oiled by hand.\n" * 85)
    studio.hippo.write("notes/Yard.md", "# Yard\n\n" + "The yard is swept by hand.\n" * 85)
    forged = {**MITTENS, "evidence": [{"file": "shop/safety.py", "quote": "woollen mittens"}]}
    first = looking({"read": "shop/safety.py"}, open={PATH: ["## Loading"]}, findings=["Gloves are out."])
    studio.script(propose=[first, {"proposals": [forged]}, {"proposals": [MITTENS]}, DONE])
    studio.dream()
    _, second, third, *others = studio.prompts()
    assert "Wear gloves" in second and "It then cools." not in second
    assert "woollen mittens" in third and "quote is not in" in third and SAFETY in third
    assert others and all("Gloves are out." in prompt for prompt in others)
    assert "Wear mittens" in studio.note.read_text() and checked(studio) == []


def add_long_notes(studio):
    """Two notes that each fill a batch, the second of them about a constant."""
    studio.configure(dream_prompt_tokens=4000)
    studio.hippo.write("notes/Wheel.md", "# Wheel\n\n" + "The wheel is oiled by hand.\n\n" * 130)
    yard = "The yard is swept by hand.\n\n" * 130
    studio.hippo.write("notes/Yard.md", f"# Yard\n\nThe gate shuts at `GATE_HOUR`.\n\n{yard}")
    commit(studio.hippo, {"shop/gate.py": "GATE_HOUR = 18\n"})


@pytest.mark.parametrize("looks", [True, False])
def test_a_model_that_looks_gets_no_more_leads_but_still_the_persons_word(studio, looks):
    add_long_notes(studio)
    studio.session().user("The yard is now swept by machine, instead of by hand.")
    studio.script(propose=[looking({"list": "shop"}), DONE] if looks else [DONE])
    studio.dream()
    yard = next(prompt for prompt in studio.prompts() if "The gate shuts" in prompt)
    assert "swept by machine" in yard
    assert ("GATE_HOUR = 18" in yard) != looks
    commit(studio.hippo, {"shop/gate.py": "GATE_HOUR = 19\n"})
    assert checked(studio) == ["Yard"]


def test_findings_outlast_a_cap_until_they_are_forgotten(studio):
    add_long_notes(studio)
    studio.configure(dream_prompt_tokens=4000, dream_max_calls=1)
    studio.script(propose=[{**DONE, "findings": ["The purple otter left."]}, {**DONE}])
    studio.dream()
    studio.configure(dream_prompt_tokens=4000)
    studio.script(before={"propose": "sys.exit(1)"})
    studio.dream(code=1)
    assert "purple otter" in studio.prompts()[0]
    studio.hippo.run("forget", "--phrase", "purple otter", "--yes")
    assert b"purple otter" not in studio.kept_bytes()


def test_after_its_answers_the_model_sees_only_a_few_sections_and_what_was_taken(studio):
    studio.note.write_text(f"{NOTE}\n## Sweeping\n\n" + "The yard is swept by hand.\n" * 250)
    unnamed = {key: value for key, value in MITTENS.items() if key != "note"}
    second = {"proposals": [{**MITTENS, "evidence": []}, unnamed], "look": [{"list": "shop"}]}
    studio.script(propose=[looking({"grep": "class Safety"}), second, DONE])
    studio.dream()
    _, answered, further = studio.prompts()
    assert "class Safety:" in answered and "def wear" not in answered
    assert "Wear gloves → Wear mittens" in further and "The yard is swept" not in further
    assert "Sweeping" in checked(studio)


@pytest.mark.parametrize(
    ("look", "files"),
    [
        ({"read": "shop/safety.py"}, {"shop/safety.py": SAFETY.replace("leather", "steel")}),
        ({"read": "shop/steel.py"}, {"shop/steel.py": "STEEL = 1\n"}),
        ({"grep": "steel"}, {"shop/more.py": "wear('steel')\n"}),
        ({"list": "shop"}, {"shop/steel.py": ""}),
    ],
)
def test_a_later_run_checks_what_rested_on_an_answer_that_changed(studio, look, files):
    studio.script(propose=[looking(look, open={PATH: ["Loading"]}), DONE])
    studio.dream()
    commit(studio.hippo, {"office/invoice.py": "def total(lines):\n    return sum(lines)\n"})
    assert checked(studio) == []
    commit(studio.hippo, files)
    assert checked(studio) == ["Loading"]
    assert "steel" in studio.prompts()[-1].partition("Tracked files")[2].split("````", 2)[2].lower()
    assert checked(studio) == []


def test_a_later_run_checks_sections_whose_text_declarations_or_turns_changed(studio):
    assert checked(studio) == ["Loading", "Holding"]
    studio.note.write_text(NOTE.replace("It then cools.", "It then rests."))
    assert checked(studio) == ["Holding"]
    commit(studio.hippo, {"kiln/firing.py": "HOLD_MINUTES = 40\n"})
    assert checked(studio) == ["Holding"]
    studio.session().user("From now on wear goggles near the door, instead of gloves.")
    assert checked(studio) == ["Loading"]
    assert checked(studio) == [] and studio.dream("--note", PATH)["calls"] == 1


def test_what_was_not_settled_is_tried_again_but_not_for_ever(studio):
    studio.note.write_text(f"{NOTE}\n## Starting\n\nA firing begins in `start_firing()`.\n")
    studio.script({**MITTENS, "evidence": []})
    assert [sorted(checked(studio)) for _ in range(4)][1:] == [["Loading", "Starting"]] * 2 + [[]]
    said = studio.hippo.run("dream").stdout
    assert "Nothing to check" not in said and PATH in said and "--note" in said


def test_a_run_that_a_cap_ends_leaves_its_looks_for_the_next(studio):
    studio.configure(dream_max_calls=1)
    studio.script(propose=[looking({"read": "shop/safety.py"}), {"proposals": [MITTENS]}])
    assert [bool(studio.dream()["carried"]) for _ in range(3)] == [True, True, False]
    assert SAFETY in studio.prompts()[1] and "Wear mittens" in studio.note.read_text()


def test_a_model_that_never_stops_looking_is_stopped(studio):
    studio.script(propose=[looking({"grep": f"thing{at}"}) for at in range(99)])
    assert [studio.dream()["calls"] for _ in range(4)] == [4, 4, 4, 0]
    assert "last prompt" in studio.prompts()[3]


def test_proposals_outlast_a_failed_call(studio):
    studio.script(MITTENS, before={"review": "sys.exit(1)"})
    studio.dream(code=1)
    studio.script()
    studio.dream()
    assert "Wear mittens" in studio.note.read_text() and studio.prompts() == []


def test_forget_clears_a_search_for_the_phrase(studio):
    answer(studio, {"grep": "purple otter"})
    assert b"purple otter" in studio.kept_bytes()
    studio.hippo.run("forget", "--phrase", "purple otter", "--yes")
    assert b"purple otter" not in studio.kept_bytes()
