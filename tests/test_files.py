"""Bytes become the text that was saved, and that text becomes the same bytes again."""

import random

import pytest

from hippo.files import decode

WESTERN = ["café", "“quoted”", "–", "5 €", "Müller", "20°C", "it’s", "kiln", "the", "`fire --cone 6`", "\n", "\r\n"]
OTHER = ["日本語", "Привет", "😀", "\x1b[31mred\x1b[0m"]
SAVES = [("", "cp1252"), ("", "utf-8"), ("", "utf-16-le"), ("", "utf-16-be")] + [
    ("\ufeff", encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
]


@pytest.mark.parametrize(("mark", "encoding"), SAVES)
def test_short_notes_open_as_saved_and_are_written_back_alike(mark, encoding):
    rng = random.Random(0)
    for _ in range(200):
        words = rng.choices(WESTERN if encoding == "cp1252" else WESTERN + OTHER, k=rng.randrange(6))
        text = " ".join(["# Firing", *words]) + rng.choice(["", "\n"])
        data = (mark + text).encode(encoding)
        found, its_mark, its_encoding = decode(data)
        assert found == text
        assert its_mark + found.encode(its_encoding) == data


def test_an_ascii_note_takes_any_character():
    assert "→".encode(decode(b"# Firing\n")[2]) == "→".encode()


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"text\0\0\0\1more", b"caf\x81\x8d"])
def test_what_is_not_text_is_refused(data):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        decode(data)
