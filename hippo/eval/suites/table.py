"""Every suite, in the order of the report. A new suite is one module and one row here."""

from collections.abc import Callable

from hippo.eval.cases import Project
from hippo.eval.key import Key
from hippo.eval.suites import context, dreaming, lessons, prompt_cases, recall, replay, selection
from hippo.eval.suites.suite import Suite

# By the name of its table in set.toml, which is also its name in reports and floors.
SET_SUITES: dict[str, Callable[[Key], Suite]] = {
    "context": context.ContextSuite,
    "recall": recall.of_set,
    "dreaming": dreaming.of_set,
    "lessons": lessons.of_set,
}

# The suites of a workspace, each with the keys that mark a case of the cases file as its own.
PROJECT_SUITES: dict[str, tuple[Callable[[Project], Suite], tuple[str, ...]]] = {
    "replay": (replay.ReplaySuite, ()),
    "context": (prompt_cases.PromptSuite, ()),
    "recall": (recall.of_project, ("query",)),
    "dreaming": (dreaming.of_project, ("stale", "keep")),
    "session": (selection.SelectionSuite, ()),
    "search": (selection.SelectionSuite, ()),
    "all": (selection.SelectionSuite, ()),
}
MARKING_KEYS = [key for _, keys in PROJECT_SUITES.values() for key in keys]
