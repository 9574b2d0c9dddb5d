"""Peak memory of ingesting one 500 MB transcript whose lines are 20 MB each."""

import base64
import json
import os
import random
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from speed import run

LINES, LINE_BYTES = 25, 20_000_000


def contents(rng):
    """The kinds of huge line. One emoji makes Python hold four bytes a character; a lone surrogate, parse twice."""
    words = [f"{rng.getrandbits(24):x}" for _ in range(50_000)]
    log = " ".join(rng.choices(words, k=LINE_BYTES // 6))[:LINE_BYTES]
    image = {
        "type": "image",
        "source": {"type": "base64", "data": base64.b64encode(rng.randbytes(15_000_000)).decode()},
    }
    yield [{"type": "tool_result", "content": log}]
    yield [{"type": "tool_result", "content": f"😀 {log} <system-reminder>x</system-reminder>"}]
    yield [{"type": "tool_result", "content": f"😀 \ud83d {log}"}]
    yield [image, {"type": "text", "text": "What is in this picture?"}]
    yield f'😀 <pasted_content id="a">{log}</pasted_content id="a">'


def write(path):
    kinds = list(contents(random.Random(1)))
    with open(path, "wb") as file:
        for number in range(LINES):
            record = {"type": "user", "uuid": str(uuid.UUID(int=number)), "sessionId": "huge"}
            line = json.dumps({**record, "message": {"content": kinds[number % len(kinds)]}}, ensure_ascii=False)
            file.write(line.encode(errors="backslashreplace") + b"\n")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "huge.jsonl")
        # Written by another process, since a child's peak starts from its parent's.
        subprocess.run([sys.executable, __file__, path], check=True)
        homes = {name: f"{scratch}/{name}" for name in ("HOME", "HIPPO_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")}
        result = run([sys.executable, "-m", "hippo", "ingest", "--no-vectors", path], os.environ | homes, scratch)
        print(f"{path.stat().st_size / 1e6:.0f} MB in {result['seconds']:.1f} s, peak {result['peak'] / 1e6:.0f} MB")


if __name__ == "__main__":
    write(sys.argv[1]) if sys.argv[1:] else main()
