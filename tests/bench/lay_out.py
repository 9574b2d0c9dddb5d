"""Lay out the public projects at their pinned commits, and check that every key resolves there.

    python tests/bench/lay_out.py FOLDER [NAME]... [--mirrors DIR]

Each project becomes FOLDER/NAME, and FOLDER/NAME-stale too if it has a key of stale facts. One that is there already is
only checked. None of the projects' code is run. The README.md beside this file has the rest.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import real_keys

PROJECTS = Path(__file__).with_name("projects.toml")
# The keys were written from copies that lack larger files, so a larger snapshot of a session would not match them.
MAX_SNAPSHOT_BYTES = 4 << 20
MARKDOWN = (b".md", b".mdx")
SUBMODULE = b"160000"  # its mode in a tree
SESSION_ID = re.compile(rb'"sessionId":\s*"([-0-9a-f]{36})"')
WORKING_FOLDER = re.compile(rb'"cwd":\s*"(/[^"]+)"')


def git(folder, *arguments, given=None):
    """Git's output. The user's settings are not read, as a filter or a hook there would change the checkout."""
    plain = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    variables = os.environ | ({} if arguments[0] == "fetch" else plain)
    done = subprocess.run(["git", "-C", folder, *arguments], input=given, env=variables, capture_output=True)
    if done.returncode:
        sys.exit(f"{folder}: git {arguments[0]} failed: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout


def files_at(repository, commit):
    """By path, each file's mode and object."""
    entries = (entry.split(b"\t", 1) for entry in git(repository, "ls-tree", "-rz", commit).split(b"\0") if entry)
    return {path: about.split()[::2] for about, path in entries}


def sizes(repository, objects):
    """Of those objects that the repository has. A mirror may lack some."""
    lines = git(repository, "cat-file", "--batch-check", given=b"".join(name + b"\n" for name in objects)).splitlines()
    return {words[0]: int(words[2]) for words in map(bytes.split, lines) if len(words) == 3}


def source_of(project, options):
    """A repository on this machine that holds the pinned commits."""
    name = project["repository"].replace("/", "+")
    if options.mirrors:
        places = [options.mirrors / path for path in (f"{name}/repo", name, f"{project['repository']}.git")]
        return next(filter(Path.is_dir, places), None) or sys.exit(f"{options.mirrors} has no mirror named {name}")
    clone = options.folder / ".clones" / name
    clone.mkdir(parents=True, exist_ok=True)
    git(clone, "init", "-q", "--bare")
    pins = [f"+{project[pin]}:refs/heads/{pin}" for pin in ("code", "sessions") if pin in project]
    git(clone, "fetch", "-q", "--no-tags", f"{options.host}/{project['repository']}", *pins)
    return clone


def start_checkout(source, repo, commit):
    """A repository with one branch and no remote, so that nothing after the commit shows. It borrows the objects."""
    repo.mkdir(parents=True)
    git(repo, "init", "-q", "-b", "main")
    objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (repo / ".git/objects/info/alternates").write_bytes(objects)
    git(repo, "update-ref", "HEAD", commit)


def write_files(repo):
    """A file that a mirror lacks is left empty, as `hippo stale` would otherwise take it for deleted."""
    git(repo, "read-tree", "HEAD")
    files = files_at(repo, "HEAD")
    present = sizes(repo, (blob for _, blob in files.values()))
    lacking = {path for path, (mode, blob) in files.items() if blob not in present and mode != SUBMODULE}
    git(repo, "checkout-index", "-u", "-z", "--stdin", given=b"".join(path + b"\0" for path in files.keys() - lacking))
    for file in (repo / os.fsdecode(path) for path in lacking):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        git(repo, "update-index", "--assume-unchanged", file)


def hold_docs(repo, docs_at):
    """Rewrite the branch from a commit on, so that the code changes as it did and no Markdown file does."""
    held = {path: file for path, file in files_at(repo, docs_at).items() if path.endswith(MARKDOWN)}
    log = git(repo, "log", "-z", "--reverse", "--first-parent", "--date=raw", "--format=%T%n%cd%n%B", f"{docs_at}..")
    script = [b"reset refs/heads/main", b"from " + docs_at.encode()]
    for commit in log.split(b"\0")[:-1]:
        tree, date, message = commit.split(b"\n", 2)
        script += [b"commit refs/heads/main", b"committer Bench <bench@example.org> " + date]
        script += [b"data %d" % len(message), message, b'M 040000 %s ""' % tree]
        files = files_at(repo, tree)
        script += [b"D " + path for path in files if path.endswith(MARKDOWN) and path not in held]
        script += [b"M %s %s %s" % (*file, path) for path, file in held.items() if files.get(path) != file]
    git(repo, "fast-import", "--quiet", "--force", given=b"\n".join([*script, b""]))


def transcripts(source, commit):
    """Each Claude Code session's id, with the longest of its snapshots."""
    blobs = [blob for path, (_, blob) in files_at(source, commit).items() if path.endswith(b"full.jsonl")]
    size, seen = sizes(source, blobs), set()
    for blob in sorted(size, key=size.get, reverse=True):
        text = git(source, "cat-file", "blob", blob) if size[blob] < MAX_SNAPSHOT_BYTES else b""
        session = SESSION_ID.search(text)
        if session and session[1] not in seen and b'"cwd"' in text:
            seen.add(session[1])
            yield session[1].decode(), text


def as_if_run_in(repo, transcript, top_folders):
    """The transcript with its author's checkouts renamed. A checkout's path ends before any of the `top_folders`."""
    checkouts = set()
    for folder in set(WORKING_FOLDER.findall(transcript)):
        parts = folder.split(b"/")
        depth = next((at for at, part in enumerate(parts) if part in top_folders), len(parts))
        if depth > 3:  # anything shorter is a home folder
            checkouts.add(b"/".join(parts[:depth]))
    pattern = b"|".join(re.escape(checkout) for checkout in sorted(checkouts, reverse=True))
    return re.sub(pattern, lambda _: os.fsencode(repo), transcript) if checkouts else transcript


def lay_out(source, project, folder, stale_key):
    """The folder appears only once it is whole."""
    draft = folder.with_name(f".{folder.name}.unfinished")
    shutil.rmtree(draft, ignore_errors=True)
    repo, history = draft / "repo", draft / "claude/projects/repo"
    start_checkout(source, repo, project["code"])
    if stale_key:
        hold_docs(repo, stale_key["docs_at"])
    write_files(repo)
    for page in list(repo.glob("docs/**/*.md")) if "pages" in stale_key else ():
        if page.relative_to(repo).as_posix() not in stale_key["pages"]:
            page.unlink()
    history.mkdir(parents=True)
    paths = files_at(source, project["code"])
    top_folders = {path.partition(b"/")[0] for path in paths if b"/" in path and not path.startswith(b".")}
    for session, text in transcripts(source, project["sessions"]) if "sessions" in project else ():
        (history / f"{session}.jsonl").write_bytes(as_if_run_in(folder / "repo", text, top_folders))
    draft.rename(folder)


def read_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda path: Path(path).resolve(), metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, every project")
    parser.add_argument("--mirrors", type=Path, help="use the repositories here, as OWNER+NAME or OWNER/NAME.git")
    parser.add_argument("--host", default="https://github.com", help="where to clone OWNER/NAME from")
    parser.add_argument("--projects", type=Path, default=PROJECTS, help="other projects and pins")
    parser.add_argument("--keys", action="append", default=[], type=Path, help="a folder of keys for those")
    return parser.parse_args()


def main():
    options = read_options()
    projects = tomllib.loads(options.projects.read_text())
    if unknown := set(options.names) - set(projects):
        sys.exit(f"{options.projects} has no project {min(unknown)}")
    for name in options.names or projects:
        variants = {name: {}}
        for key in real_keys.find_keys(options.keys, f"{name}-stale.json"):
            variants[key.stem] = json.loads(key.read_text())
        for variant, stale_key in variants.items():
            folder = options.folder / variant
            if not folder.exists():
                lay_out(source_of(projects[name], options), projects[name], folder, stale_key)
            project = real_keys.LaidOut(folder)
            rows = real_keys.resolve_all(project, options.keys)
            print(f"{variant}: {len(project.transcripts)} sessions; {rows} rows of its keys resolve", flush=True)


if __name__ == "__main__":
    main()
