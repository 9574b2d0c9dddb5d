"""Bytes become the text that was saved, and that text becomes the same bytes again."""

import gzip
import random

import pytest

from hippo.system.files import decode, read_toml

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


CODE_PAGES = {
    "cp1250": "Piec utrzymuje temperaturę przez dwadzieścia minut, później stygnie.",
    "cp1251": "Печь держит температуру двадцать минут, затем остывает.",
    "cp1254": "Fırın sıcaklığı yirmi dakika korur, sonra soğur.",
    "koi8-r": "Печь держит температуру двадцать минут, затем остывает.",
    "cp932": "窯は二十分間温度を保ち、その後冷却します。",
    "cp949": "가마는 이십 분 동안 온도를 유지한 다음 식힙니다.",
    "gbk": "窑炉保持温度二十分钟，然后冷却。",
    "utf-16": "窯は二十分間温度を保ち、その後冷却します。",
}


@pytest.mark.parametrize(("encoding", "text"), CODE_PAGES.items())
def test_notes_in_other_scripts_are_served_and_written_back_as_saved(hippo, encoding, text):
    data = f"---\nscope: '**'\n---\n{text}\n".encode(encoding)
    hippo.write(".hippo/hippo.toml", "")
    hippo.write("notes/firing.md", data)
    assert text in hippo.run("context").stdout
    found = decode(data)
    assert found.mark + found.text.encode(found.encoding) == data


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", gzip.compress(b"# Firing", mtime=0), bytes(range(256))]
)
def test_what_is_not_text_is_refused(data):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        decode(data)


def test_a_stray_byte_or_a_no_break_space_changes_no_other_part_of_the_settings(tmp_path):
    path = tmp_path / "config.toml"
    path.write_bytes(b"# it\x92s mine\n" + """exclude\xa0=\xa0["печь,\xa0\\"a",\xa0'b\xa0c']\n""".encode())
    assert read_toml(path) == {"exclude": ['печь,\xa0"a', "b\xa0c"]}
