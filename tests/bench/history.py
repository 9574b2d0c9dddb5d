"""Generate, from a seed, a Claude Code history with the shape of a real one, and a workspace of notes.

At scale 1 that is 351 MB in 277 files: 48,300 turns with 58 MB of text, and the rest envelopes, `toolUseResult` copies
and `progress` records. Code and prose come from the running Python's standard library, so the same seed gives the same
bytes only on the same Python. `history.json`, written last, holds the counts and the planted questions.
"""

import argparse
import bisect
import json
import math
import os
import random
import re
import shutil
import sysconfig
import uuid
from datetime import UTC, datetime
from pathlib import Path
from statistics import NormalDist

import orjson

FILES, BYTES = 277, 351_000_000
# Turns at scale 1, and their characters at the median, the 90th and the 99th percentile.
SHAPE = {
    "user": (2300, 94, 1450, 15000),
    "assistant": (9000, 100, 830, 2600),
    "tool_call": (18500, 130, 1200, 6700),
    "tool_result": (18500, 470, 5000, 33000),
}
PROJECTS = ["kiln", "ledger", "harbour", "atlas", "beacon", "orchard", "relay", "quarry"]
START, SPAN = datetime(2026, 1, 5, tzinfo=UTC).timestamp(), 300 * 86400

# A turn, a quote from it, and a question that it answers in other words.
PLANTS = [
    (
        "We settled on keeping invoices for seven years because the auditors insist on it.",
        "keeping invoices for seven years because the auditors insist",
        "how long do we retain billing documents",
    ),
    (
        "The nightly backup failed since the storage volume ran out of space during the snapshot.",
        "the storage volume ran out of space during the snapshot",
        "why did the overnight copy of our data break",
    ),
    (
        "Customers in Brazil were charged twice whenever the payment webhook was retried after a timeout.",
        "charged twice whenever the payment webhook was retried",
        "what caused the duplicate billing for some users",
    ),
    (
        "Let us postpone the mobile launch until the accessibility review has been signed off.",
        "postpone the mobile launch until the accessibility review",
        "what did we decide about delaying the phone app release",
    ),
    (
        "The greenhouse sensor reports nonsense below freezing, so we discard readings under zero degrees.",
        "greenhouse sensor reports nonsense below freezing",
        "why do we ignore cold temperature measurements",
    ),
]


class Library:
    """The standard library's source files, and the sentences of its docstrings, comments and help topics."""

    def __init__(self):
        root = Path(sysconfig.get_path("stdlib"))
        self.files, sentences = [], set()
        for path in sorted(root.rglob("*.py")):
            name = path.relative_to(root)
            if {"site-packages", "dist-packages", "encodings"} & set(name.parts):
                continue
            text = path.read_text(encoding="utf-8", errors="replace")
            if len(text) < 400:
                continue
            self.files.append((name.as_posix(), text))
            comments = (block.replace("#", " ") for block in re.findall(r"(?:^ *#.*\n)+", text, re.MULTILINE))
            for block in [*text.split('"""')[1::2], *comments]:
                sentences.update(self._sentences(block))
        from pydoc_data.topics import topics

        for topic in topics.values():
            sentences.update(self._sentences(topic))
        self.sentences = sorted(sentences)
        self.files.sort(key=lambda file: len(file[1]))
        self.sizes = [len(text) for _, text in self.files]
        # Bigger files are read more often, but not so much that a few of them fill the history.
        self.weights = [0.0]
        for size in self.sizes:
            self.weights.append(self.weights[-1] + min(size, 60_000))

    @staticmethod
    def _sentences(block):
        for sentence in re.split(r"(?<=[.?!]) ", " ".join(block.split())):
            if 25 <= len(sentence) <= 240 and re.fullmatch(r"[A-Z][\w ,'()`\":;/-]+[.?!]", sentence):
                yield sentence

    def file(self, rng, at_least=0):
        first = min(bisect.bisect_left(self.sizes, at_least), len(self.files) - 1)
        chosen = bisect.bisect_right(self.weights, rng.uniform(self.weights[first], self.weights[-1])) - 1
        return self.files[min(chosen, len(self.files) - 1)]

    def code(self, rng, size):
        text = self.file(rng, size)[1]
        start = text.rfind("\n", 0, rng.randrange(max(1, len(text) - size))) + 1
        return text[start : start + size]

    def prose(self, rng, size):
        """Halves of two sentences are joined, so that turns do not repeat even at ten times the size."""

        def sentence():
            first, second = (rng.choice(self.sentences).split() for _ in range(2))
            return " ".join(first[: len(first) // 2 + 1] + second[len(second) // 2 :]) + rng.choice("    \n")

        return fill(size, sentence)


def fill(size, piece):
    pieces, length = [], 0
    while length < size:
        pieces.append(piece())
        length += len(pieces[-1])
    return "".join(pieces)[:size]


def lengths(rng, count, median, p90, p99):
    """Evenly spaced quantiles of a curve that is log-normal between the given percentiles, shuffled."""
    normal = NormalDist()
    z90, z99 = normal.inv_cdf(0.9), normal.inv_cdf(0.99)

    def at(z):
        if z < 0:
            return max(12, median * math.exp(z))
        if z < z90:
            return median * (p90 / median) ** (z / z90)
        # Agents cap their output, so the last percent grows more slowly.
        return p90 * (p99 / p90) ** ((min(z, z99) + 0.72 * max(0, z - z99) - z90) / (z99 - z90))

    sizes = [round(at(normal.inv_cdf((index + 0.5) / count))) for index in range(count)]
    rng.shuffle(sizes)
    return sizes


class Session:
    """Builds one transcript, a record at a time."""

    def __init__(self, rng, library, clock, parent=None):
        self.rng, self.library, self.clock = rng, library, clock
        self.id = parent.id if parent else self.uuid()
        self.cwd = parent.cwd if parent else f"/srv/work/{rng.choice(PROJECTS)}"
        self.agent = self.hex(8) if parent else None
        self.lines, self.last, self.size, self.text = [], None, 0, 0

    def uuid(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def hex(self, digits):
        return f"{self.rng.getrandbits(4 * digits):0{digits}x}"

    def path(self):
        folder = Path("projects", self.cwd.replace("/", "-"))
        return folder / (f"{self.id}/subagents/agent-{self.agent}.jsonl" if self.agent else f"{self.id}.jsonl")

    def record(self, kind, **fields):
        self.clock += self.rng.uniform(0.1, 6)
        time = datetime.fromtimestamp(self.clock, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = {"parentUuid": self.last, "isSidechain": bool(self.agent), "userType": "external", "cwd": self.cwd}
        record |= {"sessionId": self.id, "version": "2.1.230", "gitBranch": "main"}
        record |= {"agentId": self.agent} if self.agent else {}
        self.last = self.uuid()
        self.lines.append(orjson.dumps(record | {"type": kind, **fields, "uuid": self.last, "timestamp": time}) + b"\n")
        self.size += len(self.lines[-1])

    def reply(self, block):
        usage = {name: self.rng.randrange(90_000) for name in ("input_tokens", "cache_read_input_tokens")}
        usage |= {"cache_creation": {"ephemeral_5m_input_tokens": 0}, "output_tokens": 9, "service_tier": "standard"}
        message = {"model": "model", "id": f"msg_{self.hex(24)}", "type": "message", "role": "assistant"}
        return message | {"content": [block], "stop_reason": None, "stop_sequence": None, "usage": usage}

    def say(self, role, text):
        self.text += len(text)
        if role == "user":
            self.record("user", message={"role": "user", "content": text})
        else:
            self.record("assistant", message=self.reply({"type": "text", "text": text}), requestId=self.hex(24))

    def talk(self, role, size):
        # A long prompt is mostly a paste.
        said = min(size, 600) if role == "user" and size > 2000 else size
        self.say(role, self.library.prose(self.rng, said) + self.library.code(self.rng, size - said))

    def use_tool(self, call_size, result_size):
        rng, library, call = self.rng, self.library, f"toolu_{self.hex(24)}"
        name, source = library.file(rng)
        path = f"{self.cwd}/{name}"
        rest = max(0, call_size - len(path))
        if call_size > 300 and result_size < 3000:
            old, new = library.code(rng, rest // 3), library.code(rng, rest - rest // 3)
            tool, given = "Edit", {"file_path": path, "old_string": old, "new_string": new}
            result = self.numbered(result_size)
            copy = {"filePath": path, "oldString": old, "newString": new, "originalFile": source[:12_000]}
        elif call_size < 90 and rng.random() < 0.7:
            tool, given, result = "Read", {"file_path": path}, self.numbered(result_size)
            copy = {"type": "text", "file": {"filePath": path, "content": result, "numLines": result.count("\n")}}
        else:
            purpose = library.prose(rng, min(50, call_size // 3))
            start = rng.choice([f"pytest -q {name} ", f"git log -p {name} ", f"grep -n {name} ", "python - <<EOF\n"])
            command = (start + library.code(rng, call_size))[: call_size - len(purpose)]
            tool, given = "Bash", {"command": command, "description": purpose}
            result = rng.choice([self.log, self.matches, self.numbered, lambda n: library.code(rng, n)])(result_size)
            copy = {"stdout": result, "stderr": "", "interrupted": False, "isImage": False}
        self.text += sum(map(len, given.values())) + len(result)
        use = {"type": "tool_use", "id": call, "name": tool, "input": given}
        self.record("assistant", message=self.reply(use), requestId=self.hex(24))
        block = {"tool_use_id": call, "type": "tool_result", "content": result, "is_error": rng.random() < 0.04}
        self.record("user", message={"role": "user", "content": [block]}, toolUseResult=copy)

    def numbered(self, size):
        lines = self.library.code(self.rng, size).split("\n")
        return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, self.rng.randrange(1, 900)))[:size]

    def matches(self, size):
        def some():
            name, lines = self.library.file(self.rng)[0], self.library.code(self.rng, 300).split("\n")
            return "".join(f"{name}:{self.rng.randrange(1, 2000)}:{line}\n" for line in lines if line.strip())

        return fill(size, some)

    def log(self, size):
        def line():
            rng = self.rng
            stamp = f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.uniform(0, 60):06.3f}"
            opening = rng.choice([f"{stamp} INFO", f"{stamp} WARNING [{self.hex(8)}]", self.hex(7), "FAILED"])
            return f"{opening} {self.library.file(rng)[0]}:{rng.randrange(2000)} {rng.choice(self.library.sentences)}\n"

        return fill(size, line)

    def progress(self):
        rng, style = self.rng, self.rng.random()
        output = self.library.code(rng, min(60_000, int(rng.lognormvariate(7.4, 1.2))))
        if style < 0.4:
            data = {"type": "hook_progress", "hookEvent": "PostToolUse", "hookName": "PostToolUse:Edit"}
        elif style < 0.7:
            data = {"type": "bash_progress", "output": output[-300:], "fullOutput": output, "elapsedTimeSeconds": 3}
        else:
            message = {"type": "assistant", "message": self.reply({"type": "text", "text": output})}
            data = {"type": "agent_progress", "message": message, "agentId": self.hex(8)}
        self.record("progress", data=data, toolUseID=f"toolu_{self.hex(24)}")


def write_history(folder, scale=1.0, seed=1):
    rng, library = random.Random(seed), Library()
    sizes = {role: lengths(rng, max(1, round(count * scale)), *rest) for role, (count, *rest) in SHAPE.items()}
    turns = sum(map(len, sizes.values())) + len(PLANTS)
    files = max(1, round(FILES * scale))
    # Every file opens with a prompt; the other steps fall on files of very uneven size.
    steps = ["user"] * (len(sizes["user"]) - files) + ["assistant"] * len(sizes["assistant"])
    steps += ["tool"] * len(sizes["tool_call"]) + list(range(len(PLANTS)))
    rng.shuffle(steps)
    shares = [[] for _ in range(files)]
    weights = [rng.lognormvariate(0, 1.3) for _ in range(files)]
    for step, share in zip(steps, rng.choices(shares, weights, k=len(steps)), strict=True):
        share.append(step)

    written = text = done = 0
    parent, plants = None, []
    for index, share in enumerate(shares):
        delegated = rng.random() < 0.3 and not any(isinstance(step, int) for step in share)
        session = Session(rng, library, START + SPAN * index / files, parent if delegated else None)
        parent = parent if session.agent else session
        for step in ["user", *share]:
            if step == "tool":
                session.use_tool(sizes["tool_call"].pop(), sizes["tool_result"].pop())
            elif isinstance(step, str):
                session.talk(step, sizes[step].pop())
            else:
                said, quote, question = PLANTS[step]
                session.say("assistant" if step % 2 else "user", said)
                plants.append({"session": session.id, "quote": quote, "question": question})
            done += 1
            while written + session.size < BYTES * scale * done / (len(steps) + files):
                session.progress()
        path = folder / session.path()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(session.lines))
        os.utime(path, (session.clock, session.clock))
        written, text = written + session.size, text + session.text
    summary = {"version": 1, "seed": seed, "scale": scale, "files": files, "bytes": written, "turns": turns}
    summary |= {"text": text, "plants": plants}
    (folder / "history.json").write_text(json.dumps(summary, indent=1))
    return summary


def write_notes(folder, count=1000, seed=1):
    """A workspace whose notes are of uneven length; the first few answer the planted questions."""
    rng, library = random.Random(seed), Library()
    for index in range(count):
        planted = PLANTS[index][0] if index < len(PLANTS) else None
        title = " ".join((planted or rng.choice(library.sentences)).split()[:6]).rstrip(".,:;")
        scope = f'scope: ["{rng.choice(PROJECTS)}/**/*.py"]\n' if index % 5 == 4 and not planted else ""
        parts = [f"---\ntags: [{rng.choice(PROJECTS)}]\n{scope}---\n# {title}", planted or library.prose(rng, 240)]
        for _ in range(0 if planted else rng.choice([0, 1, 2, 2, 3, 6])):
            parts += [f"## {library.prose(rng, 24).strip()}", library.prose(rng, int(rng.lognormvariate(5.9, 0.6)))]
        path = folder / "notes" / rng.choice(PROJECTS) / f"note-{index:04}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    (folder / "notes" / "START HERE.md").write_text("# Start here\n\nNotes on eight services.\n")
    (folder / ".hippo").mkdir(exist_ok=True)
    (folder / ".hippo" / "hippo.toml").write_text('notes_dir = "notes"\nentry_note = "notes/START HERE.md"\n')


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="gets SCALEx/history and workspace; both are reused")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    folder = args.work / f"{args.scale:g}x" / "history"
    if not (folder / "history.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        write_history(folder, args.scale, args.seed)
    made = json.loads((folder / "history.json").read_text())
    if made["seed"] != args.seed:
        parser.error(f"{folder} was made with seed {made['seed']}; name another --work folder")
    if not (args.work / "workspace" / ".hippo" / "hippo.toml").exists():
        write_notes(args.work / "workspace", seed=args.seed)
    print(
        f"History: {made['bytes'] / 1e6:,.0f} MB in {made['files']:,} files, "
        f"{made['turns']:,} turns, {made['text'] / 1e6:,.1f} MB of text (seed {made['seed']})"
    )


if __name__ == "__main__":
    main()
