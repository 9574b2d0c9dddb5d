"""Give every spoken passage in a scratch home a random vector. A search takes as long, but finds the wrong turns.

python tests/bench/stand_in_vectors.py HOME
"""

import os
import sys

import numpy as np

from hippo.cli.environment import load_home
from hippo.history.store import vectors
from hippo.history.store.indexes import key_of
from hippo.history.store.opening import open_archive
from hippo.history.store.vector_state import blank_state
from hippo.models.encoder import unit
from hippo.models.packed_tokens import pack
from hippo.text.spans import spans

os.environ["HIPPO_HOME"] = sys.argv[1]  # never the default home, whose real vectors would be lost
home = load_home(print)
with open_archive(home.archive) as archive:
    keys = [key_of(turn.id, start) for turn in archive.select("t.spoken") for start, _ in spans(turn.text, prose=True)]
    drawn = np.random.default_rng(1).standard_normal((len(keys), home.models.encoder.width), np.float32)
    state = blank_state(archive, home.models.encoder_id)
    vectors.start_afresh(home.vectors, state, archive)
    state.complete_through = archive.last_id
    tokens = pack(unit(drawn[:36]))  # as many vectors as a real passage keeps
    vectors.append(home.vectors, state, archive, vectors.make_rows(keys, drawn), [tokens] * len(keys))
print(len(keys))
