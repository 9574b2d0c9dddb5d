"""Past a limit, that item is refused and the rest goes on, within a cap on memory."""

import resource

import zstandard
from archives import found, ingest, limited, said
from histories import Claude, jsonl

from hippo.agents.lines import MAX_LINE_BYTES
from hippo.agents.turn import MAX_TURN_CHARS
from hippo.notes.frontmatter import MAX_ALIASES, MAX_DEPTH, MAX_FRONTMATTER_CHARS
from hippo.notes.note import MAX_NOTE_BYTES
from hippo.text.words import MAX_QUERY_CHARS

CAPPED = limited(resource.RLIMIT_DATA, 500 << 20)


def test_lines_that_are_too_long_too_deep_or_too_many_values(hippo):
    log = Claude(hippo).user("before")
    with log.path.open("ab") as file:
        file.write(b'{"type":"user","message":' + b"[" * 100_000 + b"]" * 100_000 + b"}\n")
        file.write(b'{"type":"user","message":[' + b"{}," * 9_000_000 + b"{}]}\n")
        file.truncate(file.tell() + MAX_LINE_BYTES * 10)  # sparse
        file.write(b"\n")
    log.user("after")
    with zstandard.open(log.path.with_name("bomb.jsonl.zst"), "wb") as packed:
        for _ in range(10):
            packed.write(bytes(MAX_LINE_BYTES))
        packed.write(b"\n" + jsonl([{**log.records[0], "uuid": "u", "sessionId": "packed"}]))
    assert ingest(hippo, **CAPPED)["skipped"] == {
        "line nested too deeply": 1,
        "line too large for the free memory": 1,
        "line over the size limit": 2,
    }
    assert said(hippo) == {"s1:0": "before", "s1:1": "after", "packed:0": "before"}


def test_a_long_turn_is_kept_up_to_the_cap(hippo):
    Claude(hippo).tool("Read", {}, "x " * (MAX_TURN_CHARS // 2 - 10) + "lastword \ud83d😀\\ud83d " + "y " * 5_000_000)
    kept = said(hippo, **CAPPED)["s1:1"]
    assert len(kept) == MAX_TURN_CHARS and kept.endswith("lastword \ufffd😀\\ud83d y ")
    assert found(hippo, "lastword") == ["s1:1"]


def test_a_long_query(hippo):
    Claude(hippo).user("hello")
    longest = " ".join(f"w{number}" for number in range(MAX_QUERY_CHARS))[:MAX_QUERY_CHARS]
    assert hippo.hits(longest, "--words", **CAPPED) == []
    assert "limit of 100,000" in hippo.run("recall", longest + "x", "--words", code=1, **CAPPED).stderr


def test_notes_past_a_limit_cost_a_warning_each(hippo):
    laughs = "a0: &a0 [x, x, x, x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(20)
    )
    heads = {
        "expand to more": laughs,
        "aliases": "a: &a x\nb: [" + "*a, " * (MAX_ALIASES + 1) + "]\n",
        "nested": "a: " + "[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1) + "\n",
        "nest": "a: " + "[" * 20_000 + "\n",
        "longer than": "a: " + "x" * MAX_FRONTMATTER_CHARS + "\n",
    }
    hippo.write(".hippo/hippo.toml", "")
    hippo.write("notes/good.md", "---\nscope: '**'\n---\nAlways wear gloves.")
    hippo.write("notes/huge.md", "x" * (MAX_NOTE_BYTES + 1))
    for number, head in enumerate(heads.values()):
        hippo.write(f"notes/{number}.md", f"---\n{head}---\nBody")
    warnings = hippo.run("ingest", "--no-vectors", **CAPPED).stderr.splitlines()
    for name, cause in [*enumerate(heads), ("huge", "limit of 2 MB")]:
        assert any(f"{name}.md" in line and cause in line for line in warnings), name
    assert "Always wear gloves." in hippo.run("context").stdout


def test_settings_nested_too_deeply(hippo):
    hippo.configure()
    (hippo.home / "config.toml").write_text("exclude = " + "[" * 100_000)
    assert "config.toml: not valid TOML" in hippo.run("ingest", code=1, **CAPPED).stderr
