"""Token counts: tiktoken's where its vocabulary can be had, else an estimate that errs high."""

import json
import re
from typing import TYPE_CHECKING

from hippo.models.downloads import Downloads
from hippo.system.errors import HippoError, suggest
from hippo.text.words import STOP_WORDS

if TYPE_CHECKING:
    from tiktoken import Encoding

DOWNLOAD_SECONDS = 10
_BUILT_IN = ("o200k_base", "o200k_harmony", "cl100k_base", "p50k_base", "p50k_edit", "r50k_base", "gpt2")
_GPT2_SPLIT = r"""'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"""
# Each match stands for one token: a syllable or two of a word, a pair of capitals or digits, or any other byte.
_PIECE = (
    rb"(?s) ?[A-Z]{2}| ?[A-Z]?(?:[^\W\dA-Z_aeiouy]{0,2}[aeiouy]{1,2}[^\W\dA-Z_aeiouy]{0,2}[aeiouy]?|[a-z]{1,2})"
    rb"(?:[a-z](?![a-z]))?| ?\d{1,2}| ?[!-~]|."
)
_ENCODED = rb"[A-Za-z0-9+]{24,}"  # hashes and base64, which come close to a token a byte


def estimate(text: str) -> int:
    """A token count that needs no vocabulary. On English notes it is about a fifth over GPT-2's, itself a high one."""
    total = 0
    for line in text.encode(errors="replace").splitlines(keepends=True):
        plain = re.sub(_ENCODED, b"", line)
        count = len(re.findall(_PIECE, plain))
        words = re.findall(rb"[A-Za-z]+", plain)
        # Vocabularies know English best: other languages and made-up words fall into twice as many pieces.
        if len(words) > 7 and sum(word.lower().decode() in STOP_WORDS for word in words) * 15 < len(words):
            count += sum(len(word) - 2 for word in words if len(word) > 2) * 2 // 5
        total += count + len(line) - len(plain)
    return total


def check_encoding(name: str) -> None:
    """Raise HippoError if the name can be neither an encoding, nor a hub repository, nor a folder."""
    if name not in _BUILT_IN and "/" not in name:
        raise HippoError(
            f"unknown token_encoding {name!r}{suggest(name, _BUILT_IN)}: name a tiktoken encoding, "
            "or a hub repository or folder that holds a GPT-2 style vocab.json"
        )


def load_encoding(name: str, downloads: Downloads) -> "Encoding":
    """One of tiktoken's own encodings, or one built from a GPT-2 style vocabulary in a folder or on the hub."""
    if name == "gpt2":
        name = "openai-community/gpt2"  # the same vocabulary, from the host that the encoder needs anyway
    if name in _BUILT_IN:
        return downloads.attempt(name, lambda: _built_in(name))
    return _from_vocabulary(name, downloads)


def _built_in(name: str) -> "Encoding":
    import threading

    import tiktoken

    outcome: list[Encoding | Exception] = []

    def fetch() -> None:
        try:
            outcome.append(tiktoken.get_encoding(name))
        except Exception as error:
            outcome.append(error)

    # tiktoken's download has no timeout of its own.
    thread = threading.Thread(target=fetch, daemon=True)
    thread.start()
    thread.join(DOWNLOAD_SECONDS)
    result = outcome[0] if outcome else TimeoutError()
    if isinstance(result, Exception):
        raise result
    return result


def _from_vocabulary(source: str, downloads: Downloads) -> "Encoding":
    import tiktoken

    path = downloads.locate(source, "vocab.json")
    # The file spells each byte as a printable character, and its ids are in merge order.
    shown = [byte for byte in range(256) if chr(byte).isprintable() and byte != 32]
    hidden = [byte for byte in range(256) if byte not in shown]
    unspell = {256 + at: byte for at, byte in enumerate(hidden)}
    try:
        vocabulary = json.loads(path.read_bytes())
        ranks = {token.translate(unspell).encode("latin-1"): rank for token, rank in vocabulary.items()}
        if not all(bytes([byte]) in ranks for byte in range(256)):
            raise ValueError
        return tiktoken.Encoding(source, pat_str=_GPT2_SPLIT, mergeable_ranks=ranks, special_tokens={})
    except (OSError, ValueError, AttributeError, TypeError):
        raise HippoError(f"{path} is not a byte-level vocabulary") from None
