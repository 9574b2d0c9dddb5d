"""The invented project, laid out as its owner's machine would hold it."""

import shutil

from histories import ROOT

from hippo.eval.cases.checks import Checks
from hippo.eval.cases.sets import SetFolder
from hippo.eval.checkouts import build_checkout

SET = ROOT / "fixtures" / "project"


def lay_out(checkout, claude):
    """A checkout with its git history and cases, and the conversations in the agent's folder."""
    shutil.copytree(SET, checkout, dirs_exist_ok=True)
    build_checkout(checkout, SetFolder(SET, Checks(print)).commits)
    (claude / "projects/tidelog").mkdir(parents=True)
    for path in (SET / "transcripts").iterdir():
        (claude / "projects/tidelog" / path.name).write_text(path.read_text().replace("/srv/tidelog", str(checkout)))
    for folder in ("commits", "transcripts"):
        shutil.rmtree(checkout / folder)
    (checkout / "set.toml").unlink()
    (checkout / ".hippo").mkdir()
    (checkout / ".hippo/hippo.toml").write_text('notes_dir = "docs"\n')
