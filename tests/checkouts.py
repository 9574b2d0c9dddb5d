"""A project in git whose code has moved on since its notes were written."""

import subprocess

BEFORE = {
    "kiln/firing.py": "HOLD_MINUTES = 20\n\n\ndef start_firing(shelf):\n    return shelf.heat(HOLD_MINUTES)\n",
    "kiln/venting.py": "def open_vents(kiln):\n    kiln.vents = True\n",
    "kiln/shelves.py": "".join(f"SHELF_{number} = {number}\n" for number in range(9)),
    "kiln/cli.py": 'import os\n\nparser.add_argument("--dry-fire")\nHERE = os.getcwd()\nos.environ["KILN_PORT"]\n',
    "Makefile": "check:\n\tpytest\n\nglaze-report:\n\tpython report.py\n",
    ".gitignore": "build/\nsecrets.py\n",
}
AFTER = {
    "kiln/firing.py": "HOLD_MINUTES = 35\n\n\ndef begin_firing(shelf):\n    return shelf.heat(HOLD_MINUTES)\n",
    "kiln/venting.py": None,
    "kiln/shelves.py": None,
    "kiln/racks.py": BEFORE["kiln/shelves.py"],
    "kiln/cli.py": 'parser.add_argument("--rehearse")\n',
    "Makefile": "check:\n\tpytest\n",
}


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    result = subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True)
    return result.stdout.strip()


def commit(hippo, files, message="Change the kiln"):
    """Writes the files, deletes those given as None, and returns the commit's hash."""
    if not (hippo.cwd / ".git").exists():
        git(hippo.cwd, "init", "-q")
    for name, text in files.items():
        if text is None:
            (hippo.cwd / name).unlink()
        else:
            hippo.write(name, text)
    git(hippo.cwd, "add", "-A")
    git(hippo.cwd, "commit", "-qm", message)
    return git(hippo.cwd, "rev-parse", "HEAD")


def moved_on(hippo):
    commit(hippo, BEFORE, "Add the kiln")
    return commit(hippo, AFTER)
