"""Passages' token vectors are stored, so that a search by meaning encodes only its query."""

import shutil

import numpy as np
import pytest
from archives import killed_at
from histories import Claude

from hippo.cli.environment import load_home
from hippo.history import open_history
from hippo.history.store.indexes import read_sealed, write_sealed
from hippo.models.encoder import unit
from hippo.models.packed_tokens import pack, token_cosines

QUERY = "disk full"
ANSWER = "The storage volume ran out of space."
PRIVATE = "The badge code is zq-4417."


def talk(hippo, second=PRIVATE):
    return Claude(hippo).user("Move the date helpers.").user(second).user(f"Good morning. {ANSWER} Bump the version.")


def stored(hippo):
    return {name: (hippo.home / "vectors" / name).read_bytes() for name in ("tokens.bin", "token-sizes.bin")}


def searched():
    """A search's hits, and the texts that it encoded."""
    home, texts = load_home(print), []
    encode = home.models.encoder.encode
    home.models.encoder.encode = lambda text, *rest, **named: texts.append(text) or encode(text, *rest, **named)
    with open_history(home) as history:
        return [(hit.turn.ordinal, hit.score, hit.sentence) for hit in history.recall(QUERY).hits], texts


def as_an_earlier_release_left_it(hippo):
    folder = hippo.home / "vectors"
    state = read_sealed(folder / "state.json")
    del state["tokens"], state["token_sizes"]
    write_sealed(folder / "state.json", state)
    for name in stored(hippo):
        (folder / name).unlink()


def test_a_search_encodes_only_its_query_and_finds_the_same_as_before_the_vectors_were_stored(hippo):
    talk(hippo)
    unstored, _ = searched()
    hippo.run("ingest")
    hits, texts = searched()
    assert texts == [QUERY]
    assert hits == unstored and (hits[0][0], hits[0][2]) == (2, ANSWER)


@pytest.mark.parametrize("fault", ["older", "tokens.bin", "token-sizes.bin"])
def test_search_works_while_missing_token_vectors_wait_to_be_made(hippo, fault):
    log = talk(hippo)
    hippo.run("ingest")
    whole, (hits, _) = stored(hippo), searched()
    if fault == "older":
        as_an_earlier_release_left_it(hippo)
    else:
        (hippo.home / "vectors" / fault).write_bytes(whole[fault][::-1])
    meanwhile, texts = searched()
    assert meanwhile == hits and len(texts) == 4
    with open_history(load_home(print)) as history:
        assert history.backlog([]).without_vectors == 3  # which starts the encoding in the background
    log.user("Lock the table.")
    hippo.run("ingest")
    assert all(data.startswith(whole[name]) and data != whole[name] for name, data in stored(hippo).items())
    assert searched()[1] == [QUERY]


@pytest.mark.parametrize("command", ["forget", "redact"])
def test_what_is_erased_leaves_no_token_vectors(hippo, command):
    talk(hippo)
    hippo.run("ingest")
    private = pack(load_home(print).models.encoder.encode(PRIVATE).tokens)
    assert private in stored(hippo)["tokens.bin"]
    if command == "redact":
        hippo.configure(redact=[r"zq-\d+"])
    hippo.run(command, *(["--phrase", "zq-4417"] if command == "forget" else []), "--yes")
    assert not any(private in path.read_bytes() for path in (hippo.home / "vectors").iterdir())
    hits, texts = searched()
    assert (hits[0][0], hits[0][2]) == (2, ANSWER) and not any(ANSWER in text for text in texts)


@pytest.mark.parametrize("older", [False, True])
def test_a_copy_of_some_turns_has_their_token_vectors_and_no_others(hippo, older):
    talk(hippo)
    hippo.run("ingest")
    if older:
        as_an_earlier_release_left_it(hippo)
    home = load_home(print)
    with open_history(home) as history:
        turn = history.turn("s1", 2)
        history.excerpt([turn], copy := home._replace(path=hippo.scratch / "copy"))
    assert (copy.vectors / "tokens.bin").read_bytes() == pack(home.models.encoder.encode(turn.text).tokens)


def test_an_ingest_that_is_killed_while_it_stores_them_is_made_good_by_the_next(hippo):
    talk(hippo)
    hippo.run("ingest", "--no-vectors")
    saved = shutil.copytree(hippo.home, hippo.scratch / "saved")
    steps = killed_at(hippo, 0, "ingest")
    whole = stored(hippo)
    for step in range(steps - 1, steps - 17, -2):
        shutil.rmtree(hippo.home)
        shutil.copytree(saved, hippo.home)
        killed_at(hippo, step, "ingest")
        with open_history(load_home(print)) as history:
            history.encode()
        assert stored(hippo) == whole, step


@pytest.mark.parametrize(("count", "width"), [(0, 384), (1, 384), (60, 384), (254, 768), (9, 1000)])
def test_packed_tokens_keep_their_cosines(count, width):
    draw = np.random.default_rng(count)
    tokens = unit(draw.standard_normal((count, width), np.float32))
    tokens[count // 2 :] = tokens[: count - count // 2]
    query = unit(np.concatenate([tokens[:4], tokens[:4] + unit(draw.standard_normal(tokens[:4].shape, np.float32))]))
    packed = pack(tokens)
    assert np.allclose(token_cosines(query, packed), query @ tokens.T, atol=0.1)
    assert len(packed) <= 1 + count + (count // 2 + 1) * (width // 5 + 1)  # a repeated token takes one byte
