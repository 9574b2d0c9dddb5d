"""A tiny eval set whose figures can be worked out by hand."""

import json
import re

from histories import Claude

KEY = """entry_note = "notes/START HERE.md"

[[context]]
task = "kiln stays cold relay"
expected = ["notes/Kiln relay.md"]

[[context]]
task = "glaze crazing"
expected = ["notes/Glaze.md", "notes/START HERE.md"]

[[context]]
task = "renew the parking permit"
expected = []

[[context]]
task = "bisque cone"
expected = []

[[recall]]
query = "relay was stuck open"
kind = "verbatim"
expected = [{ session = "s-01", ordinal = 1 }]

[[recall]]
query = '"E_COIL: 41 ohm"'
kind = "tool"
expected = [{ session = "s-01", ordinal = 3 }]

[[recall]]
query = "furnace misbehaviour"
kind = "paraphrase"
expected = [{ session = "s-01", ordinal = 0 }]

[dreaming]
last_success = "2026-03-01T00:00:00Z"
now = "2026-03-08T00:00:00Z"

[[dreaming.error]]
note = "notes/Firing.md"
kind = "findable"
stale = "holds for 20 minutes"
fixed = ["35 minutes"]

[[dreaming.keep]]
note = "notes/Firing.md"
text = "Bisque goes to cone 04."

[[dreaming.keep]]
note = "notes/Glaze.md"
text = "Crazing comes from cooling too fast."
"""
NOTES = {
    "START HERE": "A pottery studio.",
    "Kiln relay": "The kiln stays cold when its relay sticks.",
    "Glaze": "Crazing comes from cooling too fast.",
    "Firing": "Bisque goes to cone 04.\n\nThe final firing holds for 20 minutes at the top.\n\nLog every load.",
}


def kiln_set(hippo):
    root = hippo.scratch / "kiln"
    for folder in ("notes", "sessions", "transcripts/deep"):
        (root / folder).mkdir(parents=True)
    (root / "set.toml").write_text(KEY)
    for title, text in NOTES.items():
        (root / "notes" / f"{title}.md").write_text(f"# {title}\n\n{text}\n")
    log = Claude(hippo, "s-01", cwd="/srv/elsewhere", start="2026-03-02T09:00:00").append({"synthetic": True})
    log.user("Why is the kiln cold?").assistant("The relay was stuck open.")
    log.tool("Bash", {"command": "kilnctl test"}, "E_COIL: 41 ohm")
    log.user("From today the final firing holds for 35 minutes at the top.")
    log.path.rename(root / "transcripts/deep/s-01.jsonl")
    (root / "sessions/s-01.json").write_text(json.dumps({"id": "s-01", "notes_touched": ["notes/Firing.md"]}))
    return root


def summary(result):
    return re.findall(r"(?m)^(?:context|recall|dreaming|session|search|all): .*", result.stdout)


def snapshot(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}
