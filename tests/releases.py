"""Lay out what a released hippo stored, in a test's folders. tests/released/README.md says what that is."""

import hashlib
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

from histories import ROOT, put

RELEASED = ROOT / "tests/released"


def restore(hippo, release):
    """Copies the release's files over the scratch folders, and builds its archive and its checkout."""
    root = hippo.scratch
    for source in filter(lambda path: path.is_file(), (RELEASED / release).rglob("*")):
        text = source.read_text().replace("@ROOT@", str(root)).replace("@PYTHON@", sys.executable)
        put(root / source.relative_to(RELEASED / release), text)
    put(root / "bin/hippo", f'#!/bin/sh\nexec "{sys.executable}" -P -m hippo "$@"\n').chmod(0o755)
    with closing(sqlite3.connect(hippo.home / "archive.sqlite")) as db:
        db.executescript((root / "archive.sql").read_text())
    if (root / "project.fast-export").exists():
        script = """git init -qb main && git fast-import --quiet < ../project.fast-export && git reset -q --hard &&
            git remote add origin https://example.org/studio/kiln.git"""
        subprocess.run(script, shell=True, cwd=hippo.cwd, check=True)
    for voucher in list(hippo.home.glob("vouchers/*")):
        receipt = json.loads((hippo.cwd / f".hippo/receipts/{voucher.name}.json").read_text())
        voucher.rename(voucher.with_name(voucher_name(receipt)))


def voucher_name(receipt):
    """The name that b564819 gives a receipt's voucher. It is a hash of the note's path, so it differs in each test."""
    return hashlib.sha256(repr(_as_tuples(receipt["files"])).encode()).hexdigest()[:24]


def _as_tuples(value):
    if isinstance(value, dict):
        return tuple(map(_as_tuples, value.values()))
    return list(map(_as_tuples, value)) if isinstance(value, list) else value
