"""Transcripts, notes and settings as people and their editors save them."""

import json

import pytest
import zstandard
from archives import said
from histories import Claude

from hippo.notes.note import parse_note
from hippo.system.times import parse_time

SAVES = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf16-unmarked": lambda text: text.encode("utf-16-be"),
    "utf32": lambda text: text.encode("utf-32"),
    "windows": lambda text: text.encode("cp1252"),
    "unended": lambda text: text.rstrip().encode(),
}


def test_transcripts(hippo):
    for name, save in SAVES.items():
        log = Claude(hippo, name, name=f"my café [1]/{name}.JSONL").user("café").user([{"type": "Text", "text": "two"}])
        log.path.write_bytes(save("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in log.records)))
    assert said(hippo) == {f"{name}:{at}": words for name in SAVES for at, words in enumerate(["café", "two"])}


@pytest.mark.parametrize("pack", [bytes, zstandard.compress])
def test_a_stray_byte_in_a_transcript_changes_no_other_character(hippo, pack):
    log = Claude(hippo).user("печь isn't café")
    log.path.write_bytes(pack(json.dumps(log.records[0], ensure_ascii=False).encode().replace(b"'", b"\x92") + b"\n"))
    assert list(said(hippo).values()) == ["печь isn’t café"]


def test_notes_and_one_with_broken_frontmatter(hippo):
    hippo.write(".hippo/hippo.toml", SAVES["utf16"]('Notes-Dir =\xa0"mes règles"\nbudget_tokens = "3000"\n'))
    for name, save in SAVES.items():
        hippo.write(f"mes règles/{name}.MD", save(f"---\nScope:\xa0**\n---\n#\xa0Café {name}\n\nA rule.\n"))
    hippo.write("mes règles/broken.md", "---\nscope: '**'\ntags: [a\nstatus: Retired\n---\nOld rule.\n")
    result = hippo.run("context", "--json")
    assert sorted(note["title"] for note in json.loads(result.stdout)["notes"]) == sorted(f"Café {n}" for n in SAVES)
    assert "broken.md: its frontmatter is not valid YAML" in result.stderr


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_settings_and_cases(hippo, save):
    hippo.configure()
    (hippo.home / "config.toml").write_bytes(save('Teams = ["équipe"]\nencoder = ""\ntoken_encoding = ""\n'))
    hippo.write(".hippo/hippo.toml", save('NOTES_DIR = "règles"\n'))
    hippo.write("règles/café.md", "---\nscope: src/**\nteams: [Équipe]\n---\nA rule.\n")
    hippo.write("cases.yaml", save("- Paths:\xa0[src/a.py]\n  Expect: [café]\n"))
    assert "A rule." in hippo.run("context", "--path", "src/a.py").stdout
    assert '"mrr": 1.0' in hippo.run("eval", "--file", "cases.yaml", "--words", "--json").stdout


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("exclude = [1]", "exclude must be a list of strings"),
        ('model_command = "llm -m x"', "model_command must be a list"),
        ('redact = ["("]', "not a regular expression"),
        ("exclude = [", "not valid TOML"),
    ],
)
def test_wrong_settings_are_named(hippo, settings, cause):
    Claude(hippo).user("hello")
    hippo.configure()
    (hippo.home / "config.toml").write_text(settings)
    message = hippo.run("ingest", "--no-vectors", code=1).stderr
    assert "config.toml" in message and cause in message


def test_dates_in_any_clear_spelling():
    clear = [
        "2026/03/14",
        "14 March 2026",
        "Mar 14th, 2026",
        "2026-3-14",
        "2026-03-14 01:00+01:00",
        1773446400,
        "20260314",
    ]
    assert {parse_time(date) for date in clear} == {parse_time("2026-03-14T00:00:00Z")} == {1773446400000}
    assert [parse_time(date) for date in ("01/02/2026", "soon", True, float("nan"), 1e300)] == [None] * 5


@pytest.mark.parametrize("head", ["globs: *.ts,src/**", "paths:\n  - *.ts\n  - src/**", "applyTo: [*.ts, src/**]"])
def test_unquoted_globs_are_not_yaml_aliases(head):
    note = parse_note("a.md", f"---\n{head}\n---\nText")
    assert (note.scope, note.problem) == (["*.ts", "src/**"], "")
