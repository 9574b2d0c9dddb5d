"""Every suite, in the order of the report. A new suite is one module and one row here."""

from collections.abc import Callable

from hippo.eval.key import Key
from hippo.eval.suites import context, dreaming, recall
from hippo.eval.suites.suite import Suite

# By the name of its table in set.toml, which is also its name in reports and floors.
SET_SUITES: dict[str, Callable[[Key], Suite]] = {
    "context": context.ContextSuite,
    "recall": recall.RecallSuite,
    "dreaming": dreaming.DreamingSuite,
}
