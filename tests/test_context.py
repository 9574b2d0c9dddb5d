import os
import random

import pytest
import tiktoken
from conftest import HF_HOME

NOTES = {
    "START HERE": "# Studio\n\nA pottery studio's controller.\n\n## Index\n\nNot for every session.\n",
    "Kiln relay": "# Kiln relay\n\nThe relay switches the heating elements.\n\n## After a power cut\n\n"
    "It latches open and the kiln stays cold. Hold RESET for five seconds.\n\nThen restart the schedule.\n",
    "Invoices": "# Invoices\n\nCustomers are billed monthly. VAT is rounded per line, never on the total.\n",
    "Deploys": "# Deploys\n\nShip with `make release`. Roll back by pinning the previous container image.\n",
    "Misc": "# Misc\n\nThe thermocouple drifts by four degrees a year, so calibrate it each spring.\n",
}
TASK = "the kiln stays cold after a power cut"


@pytest.fixture
def studio(hippo):
    for name, text in NOTES.items():
        hippo.write(f"notes/{name}.md", text)
    hippo.write(".hippo/hippo.toml", "")
    return hippo


@pytest.fixture(scope="module")
def gpt2():
    """Built by tiktoken's own loader, so that it checks hippo's."""
    from huggingface_hub import hf_hub_download
    from tiktoken.load import data_gym_to_mergeable_bpe_ranks
    from tiktoken_ext.openai_public import r50k_pat_str

    files = [
        hf_hub_download("openai-community/gpt2", name, cache_dir=HF_HOME / "hub")
        for name in ("merges.txt", "vocab.json")
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", "")
        ranks = data_gym_to_mergeable_bpe_ranks(*files)
    return tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})


def ids(result):
    return [note["id"] for note in result["notes"]]


def test_the_block_has_the_entry_text_then_the_section_that_matched(studio):
    result = studio.json("context", "--task", TASK)
    assert result["block"] == (
        "# Studio\n\nA pottery studio's controller.\n\n## Kiln relay (notes/Kiln relay.md)\n### After a power cut\n"
        "It latches open and the kiln stays cold. Hold RESET for five seconds.\n\nThen restart the schedule."
    )
    assert [(note["id"], note["path"], note["title"]) for note in result["notes"]] == [
        ("Kiln relay", "notes/Kiln relay.md", "Kiln relay")
    ]
    assert result["omitted"] == []
    assert studio.run("context", "--task", TASK).stdout == result["block"] + "\n"


@pytest.mark.parametrize("flags", [[], ["--words"]])
def test_bodies_match_and_chatter_does_not(studio, flags):
    assert ids(studio.json("context", "--task", "calibrate the thermocuople", *flags)) == ["Misc"]
    for task in ("thanks, looks good", "write a haiku about autumn", "", "pottery studio's controller"):
        assert "START HERE" not in (listed := ids(studio.json("context", "--task", task, *flags)))
        assert listed == [] or "pottery" in task


def test_a_task_with_two_subjects_gets_both_notes(studio):
    task = "fix the VAT rounding on invoices, then deploy it and be ready to roll back"
    assert sorted(ids(studio.json("context", "--task", task))) == ["Deploys", "Invoices"]


def test_the_last_section_of_a_long_handbook_is_found_among_short_notes(studio):
    chapters = "".join(
        f"## Shelf {at}\n\n{'Wipe the shelf and stack the bowls by size. ' * 9}\n\n" for at in range(120)
    )
    studio.write(
        "notes/Handbook.md", f"# Handbook\n\n{chapters}## Clay\n\nReclaim dry clay by soaking it for a week.\n"
    )
    result = studio.json("context", "--task", "how do I reuse clay that has dried out")
    assert ids(result) == ["Handbook"]
    assert result["block"].endswith("### Clay\nReclaim dry clay by soaking it for a week.")


def test_an_edit_is_seen_at_once_even_with_the_same_size_and_time(studio):
    studio.run("ingest")
    note = studio.cwd / "notes/Kiln relay.md"
    before = note.stat()
    note.write_text(NOTES["Kiln relay"].replace("five", "nine"))
    os.utime(note, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "nine seconds" in studio.json("context", "--task", TASK)["block"]
    note.unlink()
    assert "Kiln relay" not in ids(studio.json("search", TASK))


def test_search_ranks_by_meaning_and_explains(studio):
    assert ids(studio.json("search", "how is sales tax worked out"))[0] == "Invoices"
    lines = studio.run("context", "--task", TASK, "--explain").stdout.splitlines()
    assert any("served" in line and "Kiln relay" in line for line in lines)
    assert any("cut by the floor" in line and "Invoices" in line for line in lines)


def test_a_damaged_note_cache_is_replaced(studio):
    expected = studio.json("context", "--task", TASK)
    (studio.home / "notes.cache").write_bytes(b"not a database" * 500)
    assert studio.json("context", "--task", TASK) == expected
    assert (studio.home / "notes.cache").read_bytes().startswith(b"SQLite")


@pytest.mark.parametrize("encoding", ["openai-community/gpt2", ""])
def test_the_block_never_exceeds_the_budget(studio, gpt2, encoding):
    """Counted by tiktoken the figure is exact, and the estimate is never under it."""
    draw = random.Random(5)
    pieces = [
        "Keep the relay dry.",
        "窯の温度を確認する",
        "🔥",
        "`a1f9c03be77d`",
        "x[i]+=f(y);",
        "<|endoftext|>",
        "\n    ok",
    ]
    for at in range(30):
        text = " ".join(draw.choices(pieces, k=draw.randint(2, 12)))
        studio.write(f"notes/rule-{at}.md", f'---\nscope: "**"\n---\n# Rule {at}\n\n{text}\n\nMore: {text}\n')
    studio.configure(token_encoding=encoding)
    for budget in (0, 5, 60, 400, 400, 20_000):
        result = studio.json("context", "--budget", budget)
        counted = len(gpt2.encode_ordinary(result["block"]))
        assert counted <= result["tokens"] <= budget
        assert not encoding or counted == result["tokens"]
        assert len(result["notes"]) + len(result["omitted"]) == 30
        assert (f"({len(result['omitted'])} more left out" in result["block"]) == (budget in (60, 400))


def test_a_long_entry_note_is_cut_to_leave_room(studio):
    studio.write("notes/START HERE.md", "# Studio\n\n" + "One more thing to know.\n" * 2000)
    result = studio.json("context", "--task", TASK, "--budget", 300)
    assert result["tokens"] <= 300
    assert "[…]" in result["block"]
    assert ids(result) == ["Kiln relay"]


def test_outside_a_workspace_it_says_what_to_do(hippo):
    assert "hippo init" in hippo.run("context", "--task", TASK, code=1).stderr
