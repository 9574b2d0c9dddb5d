"""Past conversations. Other packages use `History`; the archive and its indexes are private to this one."""

from hippo.history.filters import FILTER_HELP, Filters, Work, read_filters
from hippo.history.history import History, open_history
from hippo.history.ingest.project_sessions import configured_roots
from hippo.history.ingest.run import Backlog
from hippo.history.ingest.sources import find_sources
from hippo.history.recall.hit import WEAK, Hit
from hippo.history.store.archive import Session
from hippo.history.store.indexes import start_of, turn_of
from hippo.history.store.opening import Unready
from hippo.history.store.queries import Selection

__all__ = [
    "FILTER_HELP",
    "WEAK",
    "Backlog",
    "Filters",
    "History",
    "Hit",
    "Selection",
    "Session",
    "Unready",
    "Work",
    "configured_roots",
    "find_sources",
    "open_history",
    "read_filters",
    "start_of",
    "turn_of",
]
