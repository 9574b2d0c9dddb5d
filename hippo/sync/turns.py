"""Turns, and what is forgotten, through a sync folder. Each machine adds what it has and the folder lacks."""

from pathlib import Path

from hippo.forget.stores import adopt_markers
from hippo.history import History
from hippo.history.sync_records import Clearer, SyncRecord, TurnExchange
from hippo.redact.markers import Markers
from hippo.sync.folder import MARKERS, TURNS, SyncFile, SyncFolder
from hippo.system.errors import Progress
from hippo.text.digests import digest


def markers_record(markers: Markers) -> SyncRecord:
    line = markers.encode().decode()
    return SyncRecord(digest(line), line)


def exchange_turns(history: History, folder: SyncFolder, here: Path, progress: Progress) -> tuple[int, int]:
    """Receive and send turns, and what is forgotten. Returns how many turns were received, and how many forgotten."""
    theirs = Markers()
    for record in folder.records(MARKERS):
        theirs.update(Markers.decode(record.line.encode(), folder.path))
    forgotten = adopt_markers(history, theirs, here)
    exchange = history.exchange(progress)
    _receive(history, exchange, folder, progress)
    history.screen(progress=progress)
    # The markers go out before anything is cleared, or other machines would put back what they find missing.
    markers = history.markers()
    if (news := _unknown_to(theirs, markers)) != Markers():
        folder.write(MARKERS, [markers_record(news)])
    _clear_and_send(exchange, folder, markers)
    folder.cache.last_turn = history.last_id, history.batch_of(history.last_id)
    return exchange.received, forgotten


def _unknown_to(theirs: Markers, ours: Markers) -> Markers:
    return Markers(
        identities=ours.identities - theirs.identities,
        closed={session: agent for session, agent in ours.closed.items() if session not in theirs.closed},
        untitled=ours.untitled - theirs.untitled,
        bans=ours.bans - theirs.bans,
        lifted=ours.lifted - theirs.lifted,
    )


def _receive(history: History, exchange: TurnExchange, folder: SyncFolder, progress: Progress) -> None:
    """Archive the files that are new here, or all of them if the archive was lost or restored."""
    last_id, batch = folder.cache.last_turn
    is_same_archive = not last_id or history.batch_of(last_id) == batch
    stamp = exchange.admission_stamp()
    files = folder.files(TURNS)
    new = [file for file in files if file.received != stamp or not is_same_archive]
    if new:
        again = [file for file in files if file.has_untaken_titles and file.received == stamp and is_same_archive]
        with exchange.receiving() as receive:
            untaken = []
            for done, file in enumerate([*new, *again]):
                progress("Receiving", done, len(new) + len(again))
                untaken.append((file, receive(folder.read(file))))
            for file, titles in untaken:  # their turns may have been in a later file
                file.has_untaken_titles = bool(titles and receive(titles))
                file.received = stamp


def _clear_and_send(exchange: TurnExchange, folder: SyncFolder, markers: Markers) -> None:
    """Clear every file of what is forgotten, take back what this machine sent and now withholds, and add the rest."""
    rules = exchange.withholding_stamp()
    if folder.cache.rules[0] != rules:
        folder.cache.rules = rules, folder.cache.generation
    clearer = Clearer(markers)
    stamp = digest(markers.encode().decode(), rules)

    def is_ours(file: SyncFile) -> bool:
        # A later file under our machine name may be from a copy of this home, which would resend what we remove.
        return file.header.author == folder.machine and file.header.generation <= folder.cache.rules[1]

    def needs_check(file: SyncFile) -> bool:
        return file.checked != stamp and (is_ours(file) or not clearer.is_idle)

    def cleared(file: SyncFile, records: list[SyncRecord]) -> list[SyncRecord]:
        return list(clearer.cleared(exchange.still_given(records) if is_ours(file) else records))

    folder.prune(TURNS, needs_check, cleared)
    for file in folder.add(TURNS, clearer.cleared(exchange.missing_from(folder.keys(TURNS)))):
        file.received = exchange.admission_stamp()
    for file in folder.files(TURNS):
        file.checked = stamp
