"""A workspace with one stale note, and a scripted model behind the real `model_command`."""

import json
import sys
from datetime import UTC, datetime, timedelta

from histories import Claude

NOTE = """---
summary: glaze firing holds for 20 minutes
---
# Firing

The glaze firing holds for 20 minutes. Bisque goes to cone 04.

- The kiln log keeps 1,000 entries, and the studio lead signs each page.
- To start it, run `kiln fire`.

| Shelf | Load limit |
|---|---|
| Top | 12 kg |
"""
PATH = "notes/Firing.md"
SAID = "From today the glaze firing holds for 35 minutes."
CONFIRM = {"verdict": "confirm", "notes": "The user says so."}

# Logs each call, runs the `before` code of its role, and plays that role's replies, the last one again and again.
MODEL = """
import json, os, pathlib, sys, time
folder, prompt = pathlib.Path(sys.argv[1]), sys.stdin.read()
role = "review" if "verdict" in prompt else "propose"
script = json.loads((folder / "script.json").read_text())
with open(folder / "calls.jsonl", "a+") as log:
    log.seek(0)
    done = sum(json.loads(line)["role"] == role for line in log)
    log.write(json.dumps({"role": role, "prompt": prompt}) + "\\n")
exec(script["before"].get(role, ""))
reply = script[role][min(done, len(script[role]) - 1)]
print(reply if isinstance(reply, str) else json.dumps(reply))
"""


def fix(old="20 minutes", new="35 minutes", turn="s1:0", quote="holds for 35 minutes", note=PATH):
    return {"note": note, "old": old, "new": new, "evidence": [{"turn": turn, "quote": quote}], "reason": "MY-REASON"}


class Studio:
    def __init__(self, hippo, note=NOTE, **settings):
        self.hippo = hippo
        self.folder = hippo.scratch / "model"
        self.folder.mkdir()
        (self.folder / "model.py").write_text(MODEL)
        self.command = [sys.executable, str(self.folder / "model.py"), str(self.folder)]
        self.configure(**settings)
        hippo.write(".hippo/hippo.toml", "")
        self.note = hippo.write(PATH, note)
        self.script()

    def configure(self, **settings):
        self.hippo.configure(**{"model_command": self.command, "encoder": "", "token_encoding": "", **settings})

    def session(self, name="s1", days_ago=1, **options):
        start = datetime.now(UTC) - timedelta(days=days_ago)
        return Claude(self.hippo, name, start=start.replace(tzinfo=None).isoformat(), **options)

    def script(self, *proposals, propose=None, review=(CONFIRM,), before=None):
        script = {"propose": propose or [{"proposals": proposals}], "review": review, "before": before or {}}
        (self.folder / "script.json").write_text(json.dumps(script))
        (self.folder / "calls.jsonl").write_text("")

    def prompts(self, role="propose"):
        calls = map(json.loads, (self.folder / "calls.jsonl").read_text().splitlines())
        return [call["prompt"] for call in calls if call["role"] == role]

    def dream(self, *args, **options):
        return self.hippo.json("dream", *args, **options)

    def pending(self):
        return self.hippo.json("review")["pending"]

    def corrected(self):
        """Makes the one honest change, and returns its receipt."""
        self.session().user(SAID)
        self.script(fix())
        (change,) = self.dream()["changes"]
        return change["receipt"]

    def kept_bytes(self):
        return b"".join(path.read_bytes() for path in (self.hippo.cwd / ".hippo").rglob("*") if path.is_file())
