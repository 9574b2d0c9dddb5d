"""A new history that holds some turns of another, and no trace of the rest."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from hippo.agents.export import VERSION
from hippo.agents.turn import Turn
from hippo.history.export import export_line, session_line, turn_line
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.indexes import key_of, start_of, turn_of
from hippo.history.store.vector_state import blank_state, load_state
from hippo.settings.home import Home


def excerpt_lines(archive: Archive, turns: Sequence[Turn]) -> Iterator[str]:
    """An export of these turns. Only a session that is whole keeps its title, which may retell any of it."""
    yield export_line("export", version=VERSION)
    yield from (turn_line(archive, turn) for turn in sorted(turns, key=lambda turn: (turn.session, turn.ordinal)))
    sizes = Counter(turn.session for turn in turns)
    sql = f"""SELECT id, name, (SELECT count(*) FROM turns WHERE session = s.id AND NOT own)
        FROM sessions s WHERE name {IN_LIST}"""
    for row, name, size in archive.db.execute(sql, (json.dumps(list(sizes)),)).fetchall():
        if size == sizes[name]:
            yield session_line(archive, row)


def copy_vectors(home: Home, archive: Archive, turns: Sequence[Turn], new_home: Home, new_archive: Archive) -> None:
    """Give the new history the vectors that these turns have already, as encoding them again can take minutes."""
    encoder = new_home.models.encoder_id
    if not (encoder and (state := load_state(home.vectors, archive, encoder))):
        return
    import numpy as np

    from hippo.history.store.vectors import StoredTokens, append, map_rows, start_afresh, turn_ids

    copies = ((turn, new_archive.turn(turn.session, turn.ordinal)) for turn in turns if turn.spoken)
    new_ids = {turn.id: copy.id for turn, copy in copies if copy and copy.text == turn.text}
    rows = map_rows(home.vectors, state)
    copied = np.flatnonzero(np.isin(turn_ids(rows), list(new_ids)))
    if len(rows := rows[copied]):
        tokens = StoredTokens(home.vectors, state)
        rows["key"] = [key_of(new_ids[turn_of(key)], start_of(key)) for key in rows["key"].tolist()]
        new_state = blank_state(new_archive, encoder)
        start_afresh(new_home.vectors, new_state, new_archive)
        append(
            new_home.vectors,
            new_state,
            new_archive,
            rows,
            [tokens[row] for row in copied.tolist() if row < len(tokens)],
        )
