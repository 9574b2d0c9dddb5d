"""Write the key for commits.py: the conversations behind each squashed, merged or rewritten commit of a project.

    python tests/bench/commits_key.py FOLDER MIRROR > tests/bench/keys/NAME-commits.jsonl

FOLDER is a project as lay_out.py makes it. MIRROR has its branch entire/checkpoints/v1 and its refs/pull/N/head.
The evidence is what hippo never reads: the Entire-Checkpoint trailers of a commit and of its pull request's commits,
and the sessions that each checkpoint names. A row's `sessions` are those of them that FOLDER holds. It is
`cut_short` if their snapshots at those checkpoints were all too large to lay out: the work itself may be missing.
"""

import json
import re
import sys
from pathlib import Path

from lay_out import MAX_SNAPSHOT_BYTES, files_at, git, sizes

TRAILER = re.compile(rb"Entire-Checkpoint: ([0-9a-f]{12})")
PULL = re.compile(rb"^Merge pull request #(\d+)|\(#(\d+)\)$")


def checkpoints(mirror):
    """The sessions that each checkpoint names, each with whether its snapshot there is small enough to be laid out."""
    files = {path: blob for path, (_, blob) in files_at(mirror, "entire/checkpoints/v1").items()}
    size = sizes(mirror, (blob for path, blob in files.items() if path.endswith(b"full.jsonl")))
    named = {}
    for line in git(mirror, "grep", '"session_id"', "entire/checkpoints/v1", "--", "*metadata.json").splitlines():
        path = line.split(b":")[1]
        snapshot = files.get(path.replace(b"metadata.json", b"full.jsonl"))
        fits = size.get(snapshot, MAX_SNAPSHOT_BYTES) < MAX_SNAPSHOT_BYTES
        for session in re.findall(rb'"session_id":\s*"[^"]*?([-0-9a-f]{36})"', line):
            named.setdefault(b"".join(path.split(b"/")[:2]), set()).add((session.decode(), fits))
    return named


def rows(folder, mirror):
    transcripts = {path.stem: path.read_bytes() for path in folder.glob("claude/projects/*/*.jsonl")}
    start = min(min(re.findall(rb'"timestamp":\s*"(20[^"]+)"', text)) for text in transcripts.values()).decode()
    printed = {name for text in transcripts.values() for name in re.findall(rb" ([0-9a-f]{7})[0-9a-f]*\] ", text)}
    named, pulls = checkpoints(mirror), git(mirror, "for-each-ref", "--format=%(refname)", "refs/pull").split()
    for commit in git(folder / "repo", "log", "-z", f"--since={start}", "--format=%H %P%n%s%n%b").split(b"\0")[:-1]:
        names, subject, message = commit.split(b"\n", 2)
        name, *parents = names.split()
        pull = PULL.search(subject)
        if pull and parents:
            kind, head = (
                ("merge", parents[1]) if parents[1:] else ("squash", b"refs/pull/%s/head" % pull[pull.lastindex])
            )
            if parents[1:] or head in pulls:
                message += git(mirror, "log", "--format=%B", head, b"^" + parents[0])
        elif len(parents) == 1 and name[:7] not in printed and TRAILER.search(message):
            kind = "unprinted"  # rebased, amended, or committed by the person
        else:
            continue
        pairs = {pair for each in TRAILER.findall(message) for pair in named.get(each, ()) if pair[0] in transcripts}
        sessions = sorted({session for session, _ in pairs})
        cut_short = bool(pairs) and not any(fits for _, fits in pairs)
        yield {"commit": name.decode()[:12], "kind": kind, "sessions": sessions, "cut_short": cut_short}


if __name__ == "__main__":
    for row in rows(*map(Path, sys.argv[1:])):
        print(json.dumps(row))
