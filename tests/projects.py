"""The invented project, laid out as its owner's machine would hold it."""

import shutil

from histories import ROOT

from hippo.eval.checkouts import build_checkout, read_commits
from hippo.eval.checks import Checks
from hippo.eval.key import read_key

SET = ROOT / "fixtures" / "project"


def lay_out(checkout, claude):
    """A checkout with its git history and cases, and the conversations in the agent's folder."""
    shutil.copytree(SET, checkout, dirs_exist_ok=True)
    build_checkout(checkout, read_commits(read_key(SET, ["dreaming"], Checks(print))))
    (claude / "projects/tidelog").mkdir(parents=True)
    for path in (SET / "transcripts").iterdir():
        (claude / "projects/tidelog" / path.name).write_text(path.read_text().replace("/srv/tidelog", str(checkout)))
    for folder in ("commits", "transcripts"):
        shutil.rmtree(checkout / folder)
    (checkout / "set.toml").unlink()
    (checkout / ".hippo").mkdir()
    (checkout / ".hippo/hippo.toml").write_text('notes_dir = "docs"\n')
