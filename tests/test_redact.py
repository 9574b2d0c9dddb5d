import base64
import json
import random
import re
from pathlib import Path

import pytest
import secret_samples
from secret_samples import HEX_VALUE, RANDOM, UUID, filled

from hippo.redact.cues import CUES
from hippo.redact.redactor import Redactor, find_credential
from hippo.system.errors import HippoError
from hippo.text.words import without_colour

redact = Redactor().redact
HEADER, FOOTER = (f"-----{edge} PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize("example", secret_samples.MARKED)
def test_just_the_marked_secrets_go(example):
    call, text = filled(example)
    result = redact(re.sub("[«»]", "", text), call)
    assert re.sub(r"\[redacted:[a-z-]+\]", "«»", result) == re.sub("«[^»]*»", "«»", text)
    assert redact(result, call) == result


@pytest.mark.parametrize(
    "plain",
    ["PASSWORD=postgres", "password: hunter2", "mysql -pX", "mysql -u root -p'a b'", "postgres://app:otter@db/x"],
)
def test_the_plainest_passwords_go_whatever_surrounds_them(plain):
    rng = random.Random(7)
    harmless = [sample.text for sample in secret_samples.harmless(7)]
    calls = ["", "git log -p", "README.md", "cat .env.example", "src/ids.py"]
    for _ in range(200):
        assert plain not in redact(f"{rng.choice(harmless)}\n{plain}\n{rng.choice(harmless)}", rng.choice(calls))


@pytest.mark.parametrize("call", ["echo $DB_PASSWORD", 'echo "${PGPASSWORD}"\nCheck the id', "printenv API_TOKEN"])
def test_what_a_secrets_variable_prints_goes_whatever_it_looks_like(call):
    rng = random.Random(8)
    values = [make(rng) for make in (secret_samples.password, secret_samples.token) for _ in range(50)]
    for value in ["postgres", "hunter2", "483920", "copper otter lantern", UUID, *values]:
        assert re.fullmatch(r"\[redacted:\w+\]\n", redact(f"{value}\n", call)), value


def test_a_secret_wrapped_over_lines_goes_whole():
    lines = base64.encodebytes(random.Random(6).randbytes(3000)).decode()
    assert redact(f"private_key: |\n{lines}port: 5").split() == ["private_key:", "|", "[redacted:token]", "port:", "5"]


def test_base64_is_judged_by_what_it_encodes():
    secret, harmless = (
        base64.b64encode(it).decode() for it in (b"postgres://app:otter77@db/shop", b"https://example.com/kiln")
    )
    assert redact(f"a: {secret}\nb: {harmless}") == f"a: [redacted:secret]\nb: {harmless}"


@pytest.mark.parametrize("value", [RANDOM, HEX_VALUE, UUID, "Kq7v!Lm2%9xTz*4Rb", "Kq7v/Lm2+9xTz4RbWd3p=="])
def test_a_secret_that_was_found_goes_wherever_it_stands_later(value):
    found = set()
    assert redact(f"DB_PASSWORD={value}", found=found) == "DB_PASSWORD=[redacted:password]"
    assert found == {value}
    for place in [
        "§",
        "with §.",
        "(§)",
        "id=§",
        "'§',",
        "a\\n§\\nb",
        "**§**",
        "commit §: done",
        "值§。",
        "a:§@b.example",
        "?a=§&b=1",
    ]:
        later = place.replace("§", value)
        assert Redactor(known=found).redact(later) == place.replace("§", "[redacted:secret]")
    if "/" not in value:
        assert Redactor(known=found).redact(f"/srv/app/{value}/log") == "/srv/app/[redacted:secret]/log"


def test_whatever_is_learnt_is_noticed_later():
    rng = random.Random(9)
    learnt = 0
    for _ in range(400):
        value = rng.choice([secret_samples.password, secret_samples.token])(rng)
        found = set()
        redact(f"API_SECRET={value}", found=found)
        learnt += len(found)
        for place in ["§", "id=§", "see §.", '{"sha": "§"}', "a\\n§", "https://example.com/a?b=§&c=1"] * len(found):
            assert value not in Redactor(known=found).redact(place.replace("§", value)), place
    assert learnt > 200


@pytest.mark.parametrize(
    "example",
    [
        "PASSWORD=postgres",
        "PASSWORD=Otter2024Maple",
        "API_KEY=0123456789abcdef0123456789abcdef",
        "token: §U",
        "the token is §H",
        "echo $API_TOKEN ⇒ §H",
    ],
)
def test_a_word_or_a_possible_id_is_redacted_in_its_place_but_not_learnt(example):
    call, text = filled(example)
    found = set()
    assert "[redacted:" in redact(text, call, found)
    assert not found


@pytest.mark.parametrize("name", "abc")
def test_the_benchmarks_harmless_texts_are_left_alone(name):
    for sample in json.loads((Path(__file__).parent / "bench" / "secrets" / f"{name}.json").read_text())["harmless"]:
        assert redact(sample["text"], sample.get("command", "")) == without_colour(sample["text"])


@pytest.mark.parametrize("seed", range(5))
def test_no_secret_survives(seed):
    for sample in secret_samples.secrets(seed):
        result = redact(sample.text)
        assert not [secret for secret in sample.secrets if secret[:12] in result or secret[-12:] in result], sample.text
        assert redact(result) == result
        assert result.count("\n") == sample.text.count("\n")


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


@pytest.mark.parametrize("layout", ["{}", "see {} for more", "expect: [{}]", "Failed in `{}`"])
def test_links_and_names_that_a_mark_joins_are_left_alone(layout):
    files = [f"{folder}{name}" for folder in ("", "docs/", "https://x.example/") for name in ("kiln.md", "api-v2.html")]
    links = [f"{file}#{place}" for file in files for place in ("Relay", "Step2", "FAQ", "L10-L20")]
    names = ["[[Kiln#Relay]]", "UsersController#Index", "Outer$Inner", "MainActivity$2", "Sheet1!A1", "owner/repo#123"]
    names += ["Heron3-Coder-480B-A35B-Instruct", "Web3AuthVerifierService"]
    texts = [layout.format(it) for it in links + names]
    assert [redact(text) for text in texts] == texts


@pytest.mark.parametrize("text", ["password: «Kiln#Relay»", f"https://x.example/paste.html#«{RANDOM}»"])
def test_a_secret_goes_though_it_looks_like_a_link(text):
    assert re.sub(r"\[redacted:[a-z-]+\]", "«»", redact(re.sub("[«»]", "", text))) == re.sub("«[^»]*»", "«»", text)


def test_a_sentence_without_spaces_is_no_password():
    sentence = "Settings -> Community Guidelinesから設定できるはずですが、見つかりません"
    assert Redactor().redact(sentence) == sentence
    assert "ひみつ" not in Redactor().redact("password = ひみつのあいことば7")


def test_a_key_is_named_for_its_provider_even_in_an_assignment():
    for kind, key in secret_samples.provider_keys(random.Random(1)):
        assert redact(f"é😀\udcb2 API_KEY={key} done") == f"é😀\udcb2 API_KEY=[redacted:{kind}] done"
        assert find_credential(f"password = 'otter77' then {key}") == kind


def test_text_after_a_cut_off_private_key_is_kept():
    line = secret_samples.chars(random.Random(2), secret_samples.ALNUM, 64)
    rest = "\nThen the deploy of /srv/Kiln/releases/current failed."
    assert redact(f"cat id\n{HEADER}\n{line}\n{line[:9]}{rest}") == f"cat id\n[redacted:private-key]\n\n{rest}"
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
    whole = [filled(re.sub("[«»]", "", example))[1] for example in secret_samples.MARKED]
    whole += [sample.text for sample in secret_samples.secrets(4) + secret_samples.harmless(4)]
    for _ in range(3000):
        parts = [rng.choice(rng.choice([whole, CUES, "=:\"' \n@]\\"])) for _ in range(rng.randrange(2, 8))]
        call = rng.choice(["", "cat .env", "echo $DB_PASSWORD"])
        result = redact("".join(part[: rng.choice([None, None, rng.randrange(80)])] for part in parts), call)
        assert redact(result, call) == result


@pytest.mark.parametrize(
    "unit",
    [
        "password" + "1" * 31 + "x=otter77 ",
        *["sk-", "-eyJ", "eyJaaaaaaaaaaaa.", "password=", "token='", "token=a(", "password    ", "://a:", "://a:@"],
        *["secret a ", "password: \n", "cookie: a=b; ", " login a ", "echo a ", "jwt.sign(", "auth(a,", "@tcp("],
        *[
            "user,password\n",
            "password | token | secret\n",
            "secrets:\n ",
            "name: token\n",
            "密码",
            "q7Zk2Vx9Lm4Rt8Wb\n",
        ],
        *[
            "q7Zk2Vx9Lm4Rt8Wb/",
            "q7Zk2Vx9Lm4Rt8Wb ",
            "9f2c=",
            "password) values (",
            "0a",
            "hooks/",
            "sk-a.",
            "a:q7Zk2Vx9Lm4R",
        ],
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
    assert redact(unit * (60_000 // len(unit)) + f"\n\nthen {key}").endswith(f"then [redacted:{kind}]")
