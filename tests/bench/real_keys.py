"""Answer keys for real projects, turned into hippo's cases.

A key may quote its project, or point into it. Only keys that point are committed, so that no text of those
repositories is. `python tests/bench/real_keys.py PROJECT FOLDER KEY...` writes such a copy of each key.

| In place of | A pointer |
|---|---|
| a section's `heading` | `line`, from 1, of that heading in the file `path` |
| words of a file | `{file, line, offset, length, digest}`: characters from that offset in the line |
| words of a conversation | `{session, uuid, offset, length, digest}`: the same in that record's text |
"""

import hashlib
import json
import re
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

from hippo.notes import frontmatter
from hippo.system.files import read_text
from hippo.system.times import parse_time
from hippo.text.markdown import sections

KEYS = Path(__file__).with_name("keys")


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def find_keys(folders, *patterns):
    """The keys in some folders and our own. Of namesakes, the one in the earliest folder."""
    found = {}
    for folder in [*folders, KEYS]:
        for pattern in patterns:
            for key in sorted(folder.glob(pattern)):
                found.setdefault(key.name, key)
    return list(found.values())


def settings_of(name):
    """A project's hippo.toml, as its keys were written for it."""
    settings = tomllib.loads((KEYS / "notes.toml").read_text()).get(name, ["docs"])
    return settings if isinstance(settings, dict) else {"notes_dir": settings}


class LaidOut:
    """A folder that holds a checkout, `repo`, and its agent's folder, `claude`."""

    def __init__(self, folder):
        self.folder = folder.resolve()
        self.repo = self.folder / "repo"
        self.transcripts = {path.stem: path for path in sorted(self.folder.glob("claude/projects/*/*.jsonl"))}
        self.messages, self.headings = cache(self._messages), cache(self._headings)

    def _messages(self, session):
        """The time and the text of what was said, by record."""
        found = {}
        for line in self.transcripts[session].read_bytes().split(b"\n"):
            try:
                record = json.loads(line)
                content = (record.get("message") or {}).get("content") or record["attachment"]["prompt"]
            except (ValueError, KeyError):
                continue
            if not isinstance(content, str):
                content = "\n".join(block["text"] for block in content if block.get("type") == "text")
            if content and "uuid" in record:
                found.setdefault(record["uuid"], (parse_time(record["timestamp"]), content))
        return found

    def _headings(self, path):
        """By line."""
        text = read_text(self.repo / path)
        start = frontmatter.split(text)[1]
        return {text.count("\n", 0, start + part.start) + 1: part.heading for part in sections(text[start:])}

    def heading(self, section):
        return section["heading"] if "heading" in section else self.headings(section["path"])[section["line"]]

    def words(self, value):
        if isinstance(value, str):
            return value
        if "uuid" in value:
            text = self.messages(value["session"])[value["uuid"]][1]
        else:
            text = read_text(self.repo / value["file"]).split("\n", value["line"] - 1)[-1]
        # A conversation may name the checkout, so the length of that path moves the words.
        for offset in (value["offset"], *range(len(text) if "uuid" in value else 0)):
            if digest(words := text[offset : offset + value["length"]]) == value["digest"]:
                return words
        sys.exit(f"{self.folder} does not hold what the key points at: {value}; lay it out again")

    def section_pointer(self, section):
        lines = [line for line, heading in self.headings(section["path"]).items() if heading == section["heading"]]
        return {"path": section["path"], "line": lines[0]}

    def file_pointer(self, file, words):
        text = read_text(self.repo / file)
        before = text[: text.index(words)]
        place = {"file": file, "line": before.count("\n") + 1, "offset": len(before.rpartition("\n")[2])}
        return {**place, "length": len(words), "digest": digest(words)}

    def code_pointer(self, words):
        """Words that no file holds are the key's own, and stay as they are."""
        found = subprocess.run(["git", "grep", "-lzIF", "-e", words], cwd=self.repo, capture_output=True, text=True)
        for file in found.stdout.split("\0")[:-1]:
            if "\n" not in words and words in read_text(self.repo / file):
                return self.file_pointer(file, words)
        return words

    def message_pointer(self, session, words):
        for name in (session, *self.transcripts):
            for uuid, (_, text) in self.messages(name).items():
                if words in text:
                    place = {"session": name, "uuid": uuid, "offset": text.index(words)}
                    return {**place, "length": len(words), "digest": digest(words)}
        sys.exit(f"no conversation of {self.folder} holds the words {words!r}")


def context_cases(project, key, notes, addresses=None):
    """Sections of files that are not among the `notes` are ignored. With `Bench.addresses`, each prompt's
    conversation is hidden from it.
    """
    cases = []
    for row in read_lines(key):
        if "prompt" in row:
            case = {"task": row["prompt"]}
        else:
            # The prompt as it was sent, wrappers and all. Its address keeps its conversation hidden.
            time, text = project.messages(row["session"])[row["uuid"]]
            case = {"name": row["uuid"][:8], "task": text}
            if addresses is not None:
                case["turn"] = addresses.get(time) or addresses.get(row["session"])
                if not case["turn"]:
                    sys.exit(f"{key}: the archive lacks the conversation {row['session']}, so it cannot be hidden")
        for ours, theirs in (("expect", "needed"), ("acceptable", "acceptable")):
            case[ours] = [f"{s['path']}#{project.heading(s)}" for s in row[theirs] if s["path"] in notes]
        cases.append(case)
    return cases


def recall_cases(project, key):
    return [
        {"query": row["query"], "kind": row.get("kind", ""), "answer": [*map(project.words, row.get("marks", []))]}
        for row in read_lines(key)
    ]


def changed_cases(project, key):
    """Recall cases, each with the words of the answer that was replaced."""
    return [
        case | {"outdated": [*map(project.words, row["outdated"])]}
        for case, row in zip(recall_cases(project, key), read_lines(key), strict=True)
    ]


def stale_cases(project, key):
    key = json.loads(key.read_text())
    cases = [
        {"note": row["note"], "fact": row["fact"], "kind": row["kind"], "stale": project.words(row["stale"])}
        | {"fixed": [*map(project.words, row["fixed"])]}
        for row in key["stale"]
    ]
    return cases + [{"note": row["note"], "keep": project.words(row["text"])} for row in key["keep"]]


def resolve_all(project, folders):
    """Follow every pointer of a project's keys, and return the number of rows. One that leads nowhere stops the run."""
    name, cases = project.folder.name, []
    for key in find_keys(folders, f"{name}-context.jsonl", f"{name}-*-context.jsonl"):
        paths = {section["path"] for row in read_lines(key) for section in row["needed"] + row["acceptable"]}
        cases += context_cases(project, key, paths)
    for key in find_keys(folders, f"{name}-recall.jsonl", f"{name}-unanswerable.jsonl"):
        cases += recall_cases(project, key)
    for key in find_keys(folders, f"{name}-changed.jsonl"):
        cases += changed_cases(project, key)
    for key in find_keys(folders, f"{name}.json"):
        cases += stale_cases(project, key)
    return len(cases)


def with_pointers(project, key):
    """The text of a key that quotes nothing."""
    if key.suffix == ".json":
        whole = json.loads(key.read_text())
        for row in whole["stale"]:
            row["stale"] = project.file_pointer(row["note"], row["stale"])
            row["fixed"] = [project.code_pointer(words) for words in row["fixed"]]
        for row in whole["keep"]:
            row["text"] = project.file_pointer(row["note"], row["text"])
        return re.sub(r'(?=\{"note": )', "\n", json.dumps(whole)).replace(" \n", "\n") + "\n"
    rows = read_lines(key)
    for row in rows:
        for name in row.keys() & {"needed", "acceptable"}:
            row[name] = [project.section_pointer(section) for section in row[name]]
        for name in row.keys() & {"marks", "outdated"}:
            row[name] = [project.message_pointer(row["session"], words) for words in row[name]]
    return "".join(json.dumps(row) + "\n" for row in rows)


def stale_totals(project, key, claims):
    """How many of the key's stale names are listed, and how many of its true claims. A listed line counts."""
    key, listed = json.loads(key.read_text()), {(claim["note"], claim["line"]) for claim in claims}

    def is_listed(note, quoted):
        text, words = read_text(project.repo / note), project.words(quoted)
        firsts = [text.count("\n", 0, found.start()) + 1 for found in re.finditer(re.escape(words), text)]
        return any((note, first + more) in listed for first in firsts for more in range(words.count("\n") + 1))

    places = [place for place in key["stale"] if place["kind"] in ("path", "identifier", "command")]
    found = {place["fact"] for place in places if is_listed(place["note"], place["stale"])}
    flagged = sum(is_listed(claim["note"], claim["text"]) for claim in key["keep"])
    return {"found": (len(found), len({place["fact"] for place in places})), "flagged": (flagged, len(key["keep"]))}


if __name__ == "__main__":
    source, target, *keys = map(Path, sys.argv[1:])
    laid_out = LaidOut(source)
    target.mkdir(exist_ok=True)
    for quoting in keys:
        (target / quoting.name).write_text(with_pointers(laid_out, quoting))
