"""Examples for the redactor's fit, mixed at random from names, layouts, values and unrelated surroundings.

Any name may stand in any layout among any lines, so the judge learns which of these decides and which does not.
"""

import re
import string
import uuid

import secret_samples
from secret_samples import ALNUM, BASE64, HEX, UPPER, URLSAFE, chars


def listed(text):
    return [it.strip() for it in text.split(",")]


OWNERS = listed(
    "db, smtp, admin, redis, mail, app, store, ldap, proxy, wifi, root, billing, ci, broker, vendor, maps, grafana, "
    "default, user, sftp, payments, search, device, oauth, session, webhook, github, aws, backup, prod, service, test"
)
PASSWORD_NAMES = listed(
    "password, password, password, password, passwd, passphrase, pass, pwd, pw, passcode, psk, secret"
)
KEY_NAMES = listed(
    "token, token, secret, secret, api key, api key, apikey, api token, api secret, access token, refresh token, auth "
    "token, client secret, secret key, private key, signing key, encryption key, master key, access key, app key, "
    "license key, secret key base, secret access key, credential, credentials, bearer token, auth, hmac key, auth "
    "key, shared key, account key, primary key value, pat, authorization, secret value, pepper, seed key, admin key, "
    "x auth token, admin secret, webhook secret, session secret, local key, network key, routing key, integration "
    "key, unseal key, cookie, session token, bot token, shared secret, secret seed, subscription key, write key, hash "
    "salt"
)
ID_NAMES = listed(
    "id, id, id, uuid, guid, hash, sha, sha256, md5, digest, checksum, fingerprint, thumbprint, etag, commit, "
    "revision, request id, trace id, client id, tenant id, key id, token id, secret id, secret name, token hash, "
    "password hash, public key, pubkey, site key, publishable key, cache key, idempotency key, partition key, object "
    "key, host key, page token, next token, continuation token, sync token, cursor, nonce, signature, address, "
    "serial, version, ref, integrity, name, slug, image, build, job, run, order, key fingerprint, certificate, kid, "
    "secret version, secret arn, credential id, session id, dedup key, lock token, ciphertext, txid, bucket, "
    "delivery, correlation id, sub, actor, event, lease id, accessor, gclid, site verification, websocket key, job "
    "key, context key, flag key, component key, file key, blob key, message key, row key, entity key, user key id, "
    "guid key, token address, contract, mint, proof, root hash, vapid public key, authorized key, gpg key, ssh public "
    "key, client token id, change token, resume token, delta token, cancellation token, price, customer, boundary, "
    "etag value"
)
SETTING_NAMES = listed(
    "user, username, host, name, region, database, login, email, model, image, branch, version, type, algorithm, "
    "password file, password policy, password hasher, password field, secret name, token type, key name, key type, "
    "token url, secret ref, key alias, auth method, namespace, cluster, role, label, ssid, client id, profile"
)
PLAIN_WORDS = listed(
    "value, text, data, result, content, main, current, code, item, output, show, get, lookup, find, read, ops, sync, "
    "mail, kiln, service, generic, new, primary, shop, input, field, copy, staging, plain, raw, print, eu, app, x"
)
# N is the name, V the value, and W any plain word. A call may stand before ⇒.
LAYOUTS = [
    *["N=V", "N=V", "export N=V", 'N="V"', "N='V'", "N = V", 'N = "V"', "N = 'V'", "N: V", "  N: V", '  N: "V"'],
    *['  "N": "V",', '{"ok":true,"N":"V","ttl":60}', "{'N': 'V', 'port': 5}", '{\\"N\\":\\"V\\"}', "  N: 'V',"],
    *['const N = "V";', 'let N: &str = "V";', 'private static final String N = "V";', 'N := "V"', "$N = 'V';"],
    *["'N' => 'V',", "[N] => V", '#define N "V"', "define('N', 'V');", 'self.N = "V"', 'config["N"] = "V"'],
    *['connect(host=host, N="V")', "Settings(debug=False, N='V', port=80)", '.option("N", "V")', '.N("V")'],
    *[
        'os.getenv("N", "V")',
        "process.env.N || 'V'",
        'setenv("N", "V")',
        "N: ${N:-V}",
        "N: ${N:V}",
        "ENV N=V",
        "      - N=V",
    ],
    *["<N>V</N>", '<add key="N" value="V" />', '<server host="a" N="V"/>', "<key>N</key>\n<string>V</string>"],
    *["<name>N</name>\n<value>V</value>", "- name: N\n  value: V", '{"name": "N", "value": "V"}', "N:\n  V"],
    *['{\n  "key": "N",\n  "type": "env",\n  "value": "V"\n}', '{\n  "value": "V",\n  "name": "N"\n}', "N:\n  - V"],
    *['"N": {\n  "type": "string",\n  "value": "V"\n}', 'variable "N" {\n  type = string\n  default = "V"\n}'],
    *["tool sync --N V --verbose", "tool --N=V", "tool run -N V -q", "N=V make deploy", "docker run -e N=V app"],
    *["tool config set N V", "tool --set app.N=V", "java -Dapp.N=V -jar app.jar", "curl -H 'N: V' example.com"],
    *["GET /v1/items?page=2&N=V HTTP/1.1", "level=debug msg=started N=V took=3ms", "Server=db;N=V;Timeout=5"],
    *["N          V", "N\tV", "| N | V |", "| N | `V` |", "│ N │ V │", "N,V", "- **N:** `V`", "**N**: V", "N    : V"],
    *["name,N,role\nkiln,V,reader", "name\tN\nkiln\tV", "| Name | N | Notes |\n|---|---|---|\n| kiln | V | spare |"],
    *[
        " name | N | active\n------+-----+---\n kiln | V | t\n(1 row)",
        "NAME    N    AGE\nkiln    V    3d",
        "N\n----\nV",
    ],
    *["INSERT INTO t (name, N) VALUES ('kiln', 'V');", "UPDATE t SET N = 'V' WHERE n = 1;", 'N = ["V"]', "N:\n\nV"],
    *[
        "echo $N ⇒ V",
        "printenv N ⇒ V\n",
        "jq -r .N out.json ⇒ V",
        "tool get N ⇒ V",
        "cat conf/N ⇒ V",
        "cat N.txt ⇒ V\n",
    ],
    *["terraform output -raw N ⇒ V", "tool show app --query N -o tsv\nShow it ⇒ V\n", "/srv/app/.N ⇒      1→V\n"],
    *["kubectl get cm app -o jsonpath='{.data.N}' ⇒ V", "db -c 'select N from t' ⇒ V", "$ echo $N\nV", "conf/N.txt:V"],
    *["echo 'V' > conf/N", "printf %s V | tool put N", "+++ b/conf/N\n@@ -0,0 +1 @@\n+V", '# the N\nX = "V"'],
    *["assert settings.N == ''\nE   AssertionError: assert 'V' == ''", "Enter N: V", "N -> V"],
    *['db.setN(Wrap("V"));', 'N = Secret::from("V".to_owned())', 'var N = Encoding.UTF8.GetBytes("V");', "N=b'V'"],
    *[
        "N    REG_SZ    V",
        "set N ascii V",
        "N 0 V",
        "01 N PIC X(40) VALUE 'V'.",
        "N(V)",
        "tool --N pass:V",
        "N: text:V",
    ],
    *['// the N for staging\nclient = Client(\n    "V",\n)', "# N\nV", '[N]\nmain = "V"', 'N:\n  main: "V"'],
    *[
        "tool show-N -s com.example.app -w ⇒ V",
        "tool N create --name ci --quiet\nMake one ⇒ V",
        "tool read app/N | head ⇒ V",
    ],
    *["ssh box 'cat /etc/app/N' ⇒ V", "grep N app.conf | cut -d= -f2 ⇒ V", 'tool get N --json ⇒ {\n  "value": "V"\n}'],
    *["python -c 'print(settings.N)' ⇒ V\n", "tool N new ⇒ Created.\nV\n", "echo 'V' | tool login --N-stdin"],
    *['- textbox "N" [ref=e23]: V', '{"element":"N field","ref":"e14","W":"V"}', "<dt>N</dt>\n<dd><code>V</code></dd>"],
    *['{\n  "label": "N",\n  "type": "W",\n  "W": "V"\n}', '<input name="N" class="W" value="V">', "N (W): V", "N W V"],
    *['// N of the W\nconst W = "V";', '"N": {"W": 24, "W": "V"}', "<N>\n  <W>V</W>\n</N>", "N created\nW: V"],
    *["W-N W W --W W ⇒ V", "W N W -W W\nW the W ⇒ V\n", "N-tool W W W W ⇒ V", "W W N W ⇒ W: V", "N:\n  1. V\n"],
    *[
        "| Host | Address | Login | N |\n|---|---|---|---|\n| pdu 2 | 192.0.2.4 | apc | V |",
        "id,email,N\n17,a@example.com,V",
    ],
]
# Places where only its place beside a user's name, U, tells of a password.
LOGINS = [
    *['connect("db.example.com", "U", "V")', "client = Client('U', 'V', host=host)", 'get(url, auth=("U", "V"))'],
    *[
        'new Credential("U", "V");',
        "ftp.login('U', 'V')",
        "tool -h db -u U -p V",
        "tool -U U -P 'V' -S db",
        "tool -uU -pV",
    ],
    *["tool /u:U /p:V", "tool --user U:V https://example.com", "log in with U / V and check", "creds: U / V", "U:V"],
    *["sign in as U with V", "login: U\nV", "connect U/V@db", "tool adduser U V", "test account is U@example.com / V"],
]
USERS = listed("admin, deploy, root, app, svc_batch, reader, qa1, ops, etl_user, backup")
SENTENCES = [
    *["the N is V", "The N for staging is `V`, try again.", "here's the N for the sandbox: V\nput it in the config"],
    *["use V as the N", "I set the N to V and restarted it.", "my N is V, can you check?", "Your new N:\n\n    V\n"],
    *["Generated N: V", "What is the N for that account?\n\nV\n\ntry again", "Found it: the N was `V`.", "new N V"],
    *[
        "Please use the following N to proceed:\n\nV\n",
        "V is the N",
        "N (shown only once): V",
        "Using N V for the call",
    ],
    *[
        "A: I need the N to go on. Can you paste it?\nB: V",
        "Replace the hardcoded N V in sync.py",
        "The N for the W W is V.",
    ],
    *["Here is the N. Copy it now, you won't see it again.\n- W: V", "Send it with N: V. Do not change anything."],
]
# Lines that speak of a secret, N, and hold only an id.
ASIDES = [
    *["I think V broke the N check.", "The N is already set, just redeploy V", "Rotated the N for V this morning"],
    *[
        "V fix: N expires too early",
        "Remove the N from the sample config (V)",
        "N check failed for V",
        "revert V, it logs the N",
    ],
    *[
        'level=info msg="N changed" req=V',
        "[V] POST /N/reset 200",
        "The N bug came in with V last week",
        "N updated by V",
    ],
    *["https://example.com/N/V", "GET /api/N/V 404", "wrote testdata/N/V", "/tmp/N-V/out.log", "dist/N.V.js", "N.py V"],
    *["git log --grep N --format=%H ⇒ V", "tool N list ⇒ V  ci  3d", "tool N delete V", "sha256sum conf/N ⇒ V  conf/N"],
    *[
        "ls /srv/N ⇒ V",
        "git show V -- N.py | grep N",
        "The N is never logged; I checked that for V.",
        "see V for the N change",
    ],
    *['curl -H "Authorization: Bearer $N" https://example.com/jobs/V', "N: $SECRET # since V"],
]
ID_PREFIXES = listed(
    "cus, evt, price, prod, pi, ch, sub, in, acct, user, org, team, dpl, prj, req, run, job, msg, file, ws, inv, txn, "
    "usr, ord, env, app, thread, call, doc, task, build, pm, re, db, srv, conn, sess, anon, role, vol, snap"
)
PUBLIC = listed(
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5§L§R, MFkwEwYHKoZI§L§L, MCowBQYDK2Vw§B, MIGfMA0GCSqG§L§L, 0x§X, Qm§L§R"
)
SLOTS = {
    "R": (ALNUM, 16),
    "L": (ALNUM, 28),
    "B": (BASE64, 43),
    "Q": (UPPER.lower(), 16),
    "I": (UPPER, 10),
    "C": (UPPER, 32),
    "S": (HEX, 16),
    "H": (HEX, 32),
    "X": (HEX, 40),
    "Y": (HEX, 64),
    "Z": (HEX.upper(), 40),
}
STAND_INS = listed(
    "your-api-key, YOUR_TOKEN_HERE, your_password_here, changeme, replace-me, REPLACE_WITH_KEY, example, placeholder, "
    "[FILTERED], [REDACTED], (hidden), null, None, undefined, true, false, required, string, /run/secrets/app, "
    "~/.keys/app.pem, DB_PASSWORD, API_TOKEN, password, secret, token, Password, not set, access_token, X-Api-Key"
)
CODE = listed(
    "config.dbPassword, self._token, args.password, settings.API_KEY, var.admin_secret, newPassword, hashed_pw, "
    "process.env.SECRET_2, req.body.password, token2, base64Key, SecretStr, Uint8Array, sha256Digest, userInput, "
    "opts?.apiKey, &cfg.Secret, password1, ed25519PrivateKey, candidate, data.result, oauth2Token, Optional[str]"
)
SETTINGS = listed(
    "deploy, postgres, eu-west-1, app_user2, db01.internal, pbkdf2_sha256, argon2id, secp256k1, Ed25519, HS256, "
    "AES-256-GCM, release-2025, kiln-prod-db, ubuntu-22.04, svc_backup, analytics, Admin2, web3-client, OAuth2, "
    "base64url, x86_64, tls-cert-2024, gpt-4o-mini, feature/PAY-481, readonly_user, Office-5G, v2beta1, node20"
)
STEMS = listed(
    "summer, winter, tiger, dragon, monkey, welcome, letmein, coffee, rocket, purple, sunshine, football, admin, "
    "qwerty, banana, cheese, guitar, island, falcon, hunter, orange, pickle, shadow, turtle, secure, super, horse, "
    "staple, blue"
)


def chosen(rng):
    """A password as people make them."""
    words = rng.sample(STEMS + secret_samples.WORDS, rng.choice([1, 1, 2, 2, 2, 3, 4]))
    word = rng.choice(["", "", "", "-", "-", "_", ".", "!", "&", "#"]).join(map(rng.choice([str, str.title]), words))
    if len(words) == 2 and rng.random() < 0.2:
        return words[0] + rng.choice(["", "4", "9"]) + words[1].title() + rng.choice(["", "3", "7!", "42"])
    if rng.random() < 0.25:
        word = word.translate(str.maketrans(dict(rng.sample(["a@", "a4", "e3", "o0", "i1", "s$"], 3))))
    if len(words) > 1 and rng.random() < 0.25:
        return word
    number = str(rng.choice([rng.randrange(100), rng.randrange(1990, 2030), 123]))
    mark = rng.choice(["", "", "", "!", "!", "#", "@", "$", "*", "_", "-"])
    return word + (number + mark if mark in "!#$*" and rng.random() < 0.7 else mark + number)


def generated(rng):
    """A value that a program drew, as keys and ids both are."""
    if rng.random() < 0.12:
        return new_uuid(rng)
    if rng.random() < 0.35:
        return chars(
            rng, rng.choice([HEX, HEX, HEX, HEX.upper()]), rng.choice([20, 24, 32, 32, 32, 40, 48, 64, 64, 128])
        )
    alphabet = rng.choice([ALNUM, ALNUM, ALNUM, URLSAFE, BASE64, UPPER, UPPER.lower()])
    prefix = chars(rng, string.ascii_lowercase, rng.randrange(2, 5)) + rng.choice("_-") if rng.random() < 0.2 else ""
    length = rng.choice([12, 16, 20, 22, 24, 28, 32, 36, 40, 43, 48, 64, 86, 180])
    return prefix + chars(rng, alphabet, length) + "=" * (alphabet == BASE64 and rng.randrange(3))


def identifier(rng):
    """A value that its own form shows to be an id."""
    tail = chars(rng, rng.choice([ALNUM, ALNUM, HEX, UPPER]), rng.choice([14, 16, 17, 20, 24, 24, 26, 27, 28]))
    prefixed = rng.choice(ID_PREFIXES) + rng.choice("___-") + tail
    hashes = [chars(rng, HEX, length) for length in (16, 24, 40, 40, 64)]
    return rng.choice([*[prefixed] * 4, *hashes, new_uuid(rng), new_uuid(rng), filled(rng, rng.choice(PUBLIC))[0]])


def filled(rng, example):
    """The text and the call of an example whose values are slots, such as §H."""

    def drawn(slot):
        if slot[1] in SLOTS:
            return chars(rng, *SLOTS[slot[1]]) + "=" * (slot[1] == "B")
        return chosen(rng) if slot[1] == "P" else new_uuid(rng)

    call, _, text = re.sub("§(.)", drawn, example).rpartition(" ⇒ ")
    return text, call


def new_uuid(rng):
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def spelt(rng, name, layout):
    """A name, perhaps after its owner's, in some convention that suits the layout."""
    words = name.split()
    if rng.random() < 0.6:
        words.insert(0, rng.choice(OWNERS))
    if (
        layout in SENTENCES
        or "he N" in layout
        or (re.match(r"\W*N\W* +\W*V", layout) and "=" not in layout and rng.random() < 0.3)
    ):
        return " ".join(words)
    camel = "".join(map(str.title, words))
    if "-N" in layout:
        return "-".join(words)
    return rng.choice(["_".join(words), "_".join(words).upper(), camel, camel[0].lower() + camel[1:]])


def name_and_value(rng, layout):
    """A secret stands between « and »."""
    kind = rng.random()
    if kind < 0.22:
        odd = chars(rng, ALNUM + "!#%*^@-_" * rng.randrange(2), rng.randrange(8, 33))
        phrase = (
            " ".join(rng.sample(STEMS, rng.randrange(3, 6))) if re.search(r"""["']V|[=:] ?V$|⇒ V""", layout) else odd
        )
        value = rng.choice([*(chosen(rng) for _ in range(6)), odd, odd, generated(rng), phrase])
        return rng.choice(PASSWORD_NAMES), f"«{value}»"
    if kind < 0.46:
        return rng.choice(KEY_NAMES), f"«{chosen(rng) if rng.random() < 0.08 else generated(rng)}»"
    if kind < 0.5 and layout not in SENTENCES:
        return rng.choice(OWNERS) + " key", f"«{generated(rng)}»"
    if kind < 0.53 and re.search(
        r"N\W{1,4}V", layout
    ):  # what is long and random is a secret, until a name says otherwise
        return rng.choice(PLAIN_WORDS + OWNERS), f"«{chars(rng, rng.choice([ALNUM, URLSAFE]), rng.randrange(32, 65))}»"
    if 0.72 < kind < 0.78:
        return rng.choice(PLAIN_WORDS + OWNERS + ID_NAMES), identifier(rng)
    if kind < 0.78:
        return rng.choice(ID_NAMES), generated(rng)
    if kind < 0.88:
        return rng.choice(SETTING_NAMES), rng.choice(SETTINGS)
    is_code = re.search(r"[=:] ?V$", layout) and rng.random() < 0.7
    return rng.choice(PASSWORD_NAMES + KEY_NAMES[:12]), rng.choice(CODE if is_code else STAND_INS)


def mixed(rng, lines, calls):
    """A text with its secret marked, its call, and the value that it was made for. `lines` are to stand around it."""
    layout = rng.choice(SENTENCES if rng.random() < 0.15 else LAYOUTS)
    name, value = name_and_value(rng, layout)
    if rng.random() < 0.05:
        layout = re.sub(r"(?<![A-Z-])U\b", rng.choice(USERS), rng.choice(LOGINS))
        value = f"«{chosen(rng) if rng.random() < 0.7 else chars(rng, ALNUM, rng.randrange(8, 21))}»"
    elif rng.random() < 0.08:
        layout = rng.choice(ASIDES)
        name = rng.choice(PASSWORD_NAMES + KEY_NAMES)
        value = identifier(rng)
    name = spelt(rng, name, layout)
    template = re.sub(r"\bW\b", lambda _: rng.choice(PLAIN_WORDS), layout)
    call, _, text = re.sub(r"(?<![A-Z])[NV]\b", lambda it: name if it[0] == "N" else value, template).rpartition(" ⇒ ")
    if call:
        return text, call, value.strip("«»")
    above, below = (rng.choice(lines) if rng.random() < 0.7 else "" for _ in range(2))
    text = "\n".join(filter(None, [above, text, below]))
    if rng.random() < 0.15:
        text = "\n".join(f"{number:6}→{line}" for number, line in enumerate(text.split("\n"), rng.randrange(1, 300)))
    return text, rng.choice(calls) if layout not in SENTENCES else "", value.strip("«»")
