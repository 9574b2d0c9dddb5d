import random
import re

import pytest
import secret_samples

from hippo.errors import HippoError
from hippo.redact import credentials, passwords, secret_places
from hippo.redact.redactor import Redactor, find_credential
from hippo.text.words import without_colour

redact = Redactor().redact
CUES = [*credentials.CHECKS, *passwords.CHECKS, *secret_places.CHECKS]
HEADER, FOOTER = (f"-----{edge} PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize("row", [*passwords.SHAPES, *secret_places.PLACES], ids=lambda row: row.name)
def test_each_shape_catches_its_examples(row):
    assert row.examples
    for example in row.examples:
        before, secret, after = re.split("[«»]", example)
        assert re.fullmatch(rf"{re.escape(before)}\[redacted:\w+\]{re.escape(after)}", redact(before + secret + after))


@pytest.mark.parametrize("seed", range(5))
def test_no_secret_survives(seed):
    for sample in secret_samples.secrets(seed):
        result = redact(sample.text)
        assert not [secret for secret in sample.secrets if secret[:12] in result or secret[-12:] in result], sample.text
        assert redact(result) == result


def test_only_the_secret_is_replaced():
    for sample in secret_samples.secrets(0):
        if sample.group != "private key":
            result = redact(sample.text)
            kind = result.partition("[redacted:")[2].partition("]")[0]
            assert result == without_colour(sample.text).replace(sample.secrets[0], f"[redacted:{kind}]")


@pytest.mark.parametrize("seed", range(5))
def test_hashes_placeholders_and_code_are_left_alone(seed):
    for sample in secret_samples.harmless(seed):
        assert redact(sample.text) == sample.text
        assert find_credential(sample.text) is None


def test_no_cue_serves_two_tables():
    assert len(CUES) == len(set(CUES))


def test_a_key_is_named_for_its_provider_even_in_an_assignment():
    for kind, key in secret_samples.provider_keys(random.Random(1)):
        assert redact(f"é😀\udcb2 API_KEY={key} done") == f"é😀\udcb2 API_KEY=[redacted:{kind}] done"
        assert find_credential(f"password = 'otter77' then {key}") == kind


def test_text_after_a_cut_off_private_key_is_kept():
    line = secret_samples.chars(random.Random(2), secret_samples.ALNUM, 64)
    rest = "\nThen the deploy of /srv/Kiln/releases/current failed."
    assert redact(f"cat id\n{HEADER}\n{line}\n{line[:9]}{rest}") == f"cat id\n[redacted:private-key]{rest}"
    assert find_credential(f"{HEADER}\n{line}") == "private-key"


def test_a_password_or_a_manuals_example_is_no_unmistakable_credential():
    assert find_credential("DB_PASSWORD=otter77") is None
    assert find_credential("AKIA" + "B2" * 4 + "7EXAMPLE") is None


def test_a_key_is_found_at_every_offset_of_a_long_text():
    kind, key = secret_samples.provider_keys(random.Random(3))[0]
    for offset in range(2**18 - 12, 2**18 + 2):
        assert redact(" " * offset + key + " " * 99).strip() == f"[redacted:{kind}]"


def test_the_users_patterns_are_redacted_and_never_damage_a_mark():
    own = Redactor([r"KILN-\d+", "red|word", "z*"]).redact
    result = own("KILN-42 is red, pass: otter77")
    assert result == "[redacted:custom] is [redacted:custom], pass: [redacted:password]"
    assert own(result) == result


@pytest.mark.parametrize("pattern", ["(\nunclosed", "a{99999999999}", 7])
def test_a_bad_pattern_is_one_line_that_names_it(pattern):
    with pytest.raises(HippoError) as error:
        Redactor([pattern])
    assert repr(pattern) in str(error.value)
    assert "\n" not in str(error.value)


def test_redacting_twice_changes_nothing_on_shuffled_fragments():
    rng = random.Random(4)
    whole = [sample.text for sample in secret_samples.secrets(4) + secret_samples.harmless(4)]
    for _ in range(3000):
        parts = [rng.choice(rng.choice([whole, CUES, "=:\"' \n@]\\"])) for _ in range(rng.randrange(2, 8))]
        result = redact("".join(part[: rng.choice([None, None, rng.randrange(80)])] for part in parts))
        assert redact(result) == result


@pytest.mark.parametrize(
    "unit",
    [
        "password" + "1" * 31 + "x=otter77 ",
        *["sk-", "-eyJ", "eyJaaaaaaaaaaaa.", "password=", "token='", "token=a(", "password    ", "://a:", "://a:@"],
        *["secret a ", "password: \n", "cookie: a=b; ", " login a ", "echo a ", "jwt.sign(", "auth(a,", "@tcp("],
        *[
            "Bearer ",
            "Authorization: a",
            "mysql ",
            "curl -u ",
            "[redacted:",
            "_key",
            HEADER,
            FOOTER,
            HEADER + "aB3" * 9,
        ],
    ],
)
def test_hostile_repeats_finish_and_hide_no_later_key(unit):
    kind, key = secret_samples.provider_keys(random.Random(5))[0]
    assert redact(unit * (150_000 // len(unit)) + f"\n\nthen {key}").endswith(f"then [redacted:{kind}]")
