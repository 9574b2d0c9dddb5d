"""A file event does only the work that it needs, and loses no rule by that."""

import subprocess
import sys

import pytest
from agent_events import Session, added_text, hook_log, make_workspace

from hippo.cli.environment import load_home
from hippo.notes.library import ParseLimit, open_library
from hippo.settings.config import load_workspace

SLOW_IMPORTS = {"dataclasses", "inspect", "msgspec", "subprocess", "hashlib", "chardet", "tantivy", "numpy", "typer"}
# The supervisor's child leaves by `os._exit`, with its stderr closed.
LIST_IMPORTS = """
import os, sys
from hippo.cli.main import main
leave = os._exit
os._exit = lambda code: (print(*sys.modules, file=open("imports", "a"), flush=True), leave(code))
main()
"""


@pytest.fixture
def session(hippo):
    session = Session(make_workspace(hippo), "claude-code", "s1", "--deadline", "120")
    session.start()
    yield session
    assert hook_log(hippo) == ""


def rule(scope, text):
    return f"---\nscope: {scope}\n---\n# Rule\n\n{text}\n"


def test_a_read_imports_nothing_slow(hippo, session):
    for path, is_served in [("src/kiln.py", False), ("db/001.sql", True), ("db/002.sql", False)]:
        event = session.payload("PostToolUse", tool_name="Read", tool_input={"file_path": str(hippo.cwd / path)})
        command = [sys.executable, "-c", LIST_IMPORTS, "hook"]
        done = subprocess.run(command, input=event, text=True, capture_output=True, cwd=hippo.scratch)
        assert bool(added_text(done.stdout, "PostToolUse")) == is_served
    imported = {*(hippo.scratch / "imports").read_text().split()}
    assert "hippo.context.rules" in imported
    assert imported & SLOW_IMPORTS == set()


def test_a_change_to_the_notes_counts_at_the_next_read(hippo, session):
    assert session.read("src/kiln.py") == ""
    hippo.write("notes/new/cones.md", rule("src/**", "Use cone six."))
    assert "cone six" in session.read("src/kiln.py")
    hippo.write("notes/invoices.md", rule("src/**", "Round to pennies."))
    assert "pennies" in session.read("src/kiln.py")
    hippo.write("notes/migrations.md", rule("db/**", "Shipped ones stay."))
    assert "Shipped ones stay" in session.read("db/001.sql")
    hippo.write("notes/glaze.md", rule("glaze/**", "Sieve twice."))
    assert session.read("src/kiln.py") == ""
    (hippo.cwd / "notes/glaze.md").unlink()
    assert session.read("glaze/mix.py") == ""


def test_a_rule_is_served_as_its_original_even_if_that_has_no_scope(hippo, session):
    hippo.write(".hippo/hippo.toml", 'notes_dir = ["notes", ".cursor/rules"]\n')
    hippo.write(".cursor/rules/cones.mdc", rule("src/**", "Use cone six."))
    hippo.write("notes/cones.md", "# Rule\n\nUse cone six.\n")
    assert session.read("README") == ""
    assert "(notes/cones.md)" in session.read("src/kiln.py")


def test_a_note_keeps_its_text_if_the_cache_is_emptied_under_a_hook(hippo, session):
    with open_library(load_home(print), load_workspace(hippo.cwd, print), limit=ParseLimit(0)) as library:
        assert library.cache.write(("DELETE FROM notes", [()]))
        assert "fires pottery kilns" in library.entry.opening
