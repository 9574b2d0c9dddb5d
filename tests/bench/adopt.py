"""How many of its own conversations, and of other teams', a fresh clone adopts from one archive that holds them all.

    python tests/bench/adopt.py FOLDER...

Each folder holds a checkout in `repo/`, and its sessions as they were recorded, if it has any, in `claude/`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def main(folders):
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.toml").write_text('encoder = ""\ntranscript_roots = []\n')

        def hippo(folder, *args):
            command, env = [sys.executable, "-m", "hippo", *args, "--json"], os.environ | {"HIPPO_HOME": home}
            return json.loads(subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True).stdout)

        def sessions(folder, *args):
            return {each["session"] for each in hippo(folder, "sessions", "--limit", "100000", *args)["sessions"]}

        archived, owned = set(), {}
        for folder in folders:
            if (folder / "claude").is_dir():
                hippo(home, "ingest", "--no-vectors", folder / "claude")
            owned[folder] = sessions(home) - archived
            archived |= owned[folder]
        for folder, own in owned.items():
            adopted = hippo(folder / "repo", "projects", "adopt", "--yes")["folders"]
            joined = sessions(folder / "repo", "--here")
            hippo(folder / "repo", "projects", "adopt", "--undo")
            others = f"{len(joined - own)}/{len(archived - own)}"
            print(f"{folder.name}: {len(adopted)} folders, own {len(joined & own)}/{len(own)}, others' {others}")


if __name__ == "__main__":
    main([Path(name).resolve() for name in sys.argv[1:]])
