"""One run of `hippo label`: the sample is drawn, and then labelled batch by batch."""

from pathlib import Path

from hippo.errors import HippoError
from hippo.eval.append import append_case
from hippo.eval.cases import Entry
from hippo.eval.labels.labeller import Labeller
from hippo.eval.labels.sample import draw_exchanges
from hippo.eval.own_history import Window, own_history
from hippo.eval.suites.table import MARKING_KEYS
from hippo.files import read_text
from hippo.history import open_history
from hippo.home import Home
from hippo.llm.calls import Caller, CapReached
from hippo.notes.library import open_library
from hippo.progress import Progress
from hippo.settings import Workspace


def plan_labelling(home: Home, workspace: Workspace, file: Path, count: int, seed: int) -> Labeller:
    with open_library(home, workspace, personal=False) as library, open_history(home) as history:
        project = own_history(library, history, Window())
        if file.exists():
            project.read(read_text(file), file, MARKING_KEYS)
        project.finish(file)
        if not (exchanges := draw_exchanges(project, history, count, seed)):
            raise HippoError(f"every prompt has a case in {file} already; run `hippo eval --here`")
        return Labeller(project, exchanges, home)


def run_labelling(labeller: Labeller, caller: Caller, file: Path, progress: Progress) -> tuple[list[Entry], str]:
    """The cases added, and why it stopped early, if it did. Each batch is written at once, so no paid call is lost."""
    added: list[Entry] = []
    for done, batch in enumerate(labeller.batches):
        progress("Asking the model", done, len(labeller.batches))
        try:
            cases = labeller.label(batch, caller)
        except CapReached:
            return added, "it stopped at dream_max_calls or dream_max_tokens of config.toml; run `hippo label` again"
        except HippoError as error:
            return added, str(error)
        if cases is None:
            return added, "the model's replies were malformed; check model_command in config.toml"
        added += [case for case in cases if append_case(file, case)]
    return added, ""
