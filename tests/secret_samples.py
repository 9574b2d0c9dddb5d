"""Invented secrets and harmless lookalikes, made from a seed so that nothing shaped like a credential is committed."""

import base64
import json
import random
import string
import uuid
from typing import NamedTuple

ALNUM = string.ascii_letters + string.digits
URLSAFE = ALNUM + "_-"
BASE64 = ALNUM + "+/"
UPPER = string.ascii_uppercase + string.digits
HEX = "0123456789abcdef"
WORDS = ["kiln", "otter", "maple", "harbour", "violet", "copper", "lantern", "meadow", "walrus", "ember"]


class Sample(NamedTuple):
    group: str
    text: str
    secrets: tuple[str, ...] = ()


def chars(rng, alphabet, count):
    return "".join(rng.choices(alphabet, k=count))


def jwt(rng):
    parts = [{"alg": "HS256", "typ": "JWT"}, {"sub": chars(rng, HEX, 12), "exp": rng.randrange(10**9, 2 * 10**9)}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, chars(rng, URLSAFE, 43)])


def provider_keys(rng):
    """Pairs of a kind and a key."""

    def some(count, alphabet=ALNUM):
        return chars(rng, alphabet, count)

    return [
        ("anthropic-key", f"sk-ant-api03-{some(93, URLSAFE)}AA"),
        ("openai-key", f"sk-{some(48)}"),
        ("openai-key", f"sk-proj-{some(120, URLSAFE)}"),
        ("github-token", f"gh{rng.choice('pousr')}_{some(36)}"),
        ("github-token", f"github_pat_{some(22)}_{some(59)}"),
        ("gitlab-token", f"glpat-{some(20, URLSAFE)}"),
        ("aws-key", rng.choice(["AKIA", "ASIA"]) + some(16, UPPER)),
        ("google-key", f"AIza{some(35, URLSAFE)}"),
        ("google-token", f"ya29.{some(140, URLSAFE)}"),
        ("google-secret", f"GOCSPX-{some(28, URLSAFE)}"),
        ("slack-token", f"xox{rng.choice('bp')}-{some(12, string.digits)}-{some(13, string.digits)}-{some(24)}"),
        ("stripe-key", f"{rng.choice('sr')}k_live_{some(rng.choice([24, 99]))}"),
        ("stripe-key", f"whsec_{some(32)}"),
        ("npm-token", f"npm_{some(36)}"),
        ("pypi-token", f"pypi-Ag{some(160, URLSAFE)}"),
        ("huggingface-token", f"hf_{some(34, string.ascii_letters)}"),
        ("sendgrid-key", f"SG.{some(22, URLSAFE)}.{some(43, URLSAFE)}"),
        ("digitalocean-token", f"dop_v1_{some(64, HEX)}"),
        ("shopify-token", f"shpat_{some(32, HEX)}"),
        ("docker-token", f"dckr_pat_{some(27, URLSAFE)}"),
        ("groq-key", f"gsk_{some(52)}"),
        ("vault-token", f"hvs.{some(90, URLSAFE)}"),
        ("jwt", jwt(rng)),
    ]


def password(rng):
    word, other = rng.sample(WORDS, 2)
    return rng.choice(
        [
            f"{word}{rng.randrange(10, 9999)}",
            f"{word.title()}{other.title()}{rng.randrange(100)}!",
            f"{word}-{other}-{rng.randrange(100)}",
            chars(rng, ALNUM, rng.randrange(12, 30)) + rng.choice(string.digits),
            chars(rng, ALNUM, 6) + rng.choice("!%^*") + rng.choice(string.digits) + chars(rng, ALNUM, 6),
        ]
    )


def token(rng):
    alphabet, count = rng.choice([(HEX, 32), (HEX, 64), (ALNUM, 32), (BASE64, 40), (URLSAFE, 43), (ALNUM, 700)])
    return chars(rng, alphabet, count)


def private_keys(rng):
    """A key as it turns up in transcripts: whole, escaped, numbered, quoted, and cut at either end."""
    label = rng.choice(["", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED "]) + "PRIVATE KEY"
    body = [chars(rng, BASE64, 64) for _ in range(rng.randrange(4, 26))] + [chars(rng, BASE64, 22) + "=="]
    lines = [f"-----BEGIN {label}-----", *body, f"-----END {label}-----"]
    locked = [
        lines[0],
        "Proc-Type: 4,ENCRYPTED",
        f"DEK-Info: AES-128-CBC,{chars(rng, HEX, 32).upper()}",
        "",
        *lines[1:],
    ]
    layouts = [
        "\n".join,
        "\r\n".join,
        " ".join,
        lambda rows: json.dumps({"private_key": "\n".join(rows)}),
        lambda rows: "\n".join(f"{number:6}\t{row}" for number, row in enumerate(rows, 1)),
        lambda rows: "\n".join(f"{number:6}→{row}" for number, row in enumerate(rows, 98)),
        lambda rows: "\n".join(f"deploy/id.pem:{number}:{row}" for number, row in enumerate(rows, 1)),
        lambda rows: "\n".join(f"+    {row}" for row in rows),
        lambda rows: " +\n".join(f'    "{row}\\n"' for row in rows),
    ]
    return [
        Sample("private key", layout(rows), tuple(row for row in rows if row in body))
        for layout in layouts
        for rows in (lines, locked, lines[:4], locked[:7], lines[-4:])
    ]


KEY_PLACES = [
    "@",
    "use @ for now.",
    "export CI_VALUE=@\nmake deploy",
    '{"value": "@", "ttl": 60}',
    "first\\n@\\nlast",
    "\x1b[32m@\x1b[0m",
    "密钥是@。",
    "API_KEY=@",
]
PASSWORD_PLACES = [
    "DB_PASSWORD=§",
    "export PGPASSWORD='§' && psql",
    "SMTP_PASS=§\nSMTP_PORT=587",
    "MYSQL_PWD=§ mysql shop",
    "db:\n  password: §\n  port: 5432",
    '{"user": "app", "password": "§"}',
    '{\\"password\\": \\"§\\"}',
    'connect(host="db", password="§")',
    "const dbPassword = '§';",
    'password: str = "§"',
    'os.environ["DB_PASSWORD"] = "§"',
    "'password' => '§',",
    'passphrase := "§"',
    "[client]\npassword = §\n",
    "spring.datasource.password=§",
    "login --password § --verbose",
    "login --password=§",
    "Server=db;User Id=app;Password=§;Encrypt=true",
    "Driver=x;Uid=app;Pwd=§;",
    "host=db user=app password=§ sslmode=require",
    "jdbc:postgresql://db/shop?user=app&password=§&ssl=true",
    "postgres://app:§@db.internal:5432/shop",
    "redis://:§@cache:6379/0",
    "curl -u app:§ https://example.com",
    "mysql -u root -p§ shop",
    "sshpass -p '§' ssh box",
    "CREATE USER app IDENTIFIED BY '§';",
    "ALTER ROLE app WITH PASSWORD '§';",
    "<password>§</password>",
    "- name: DB_PASSWORD\n  value: §",
    "define('DB_PASSWORD', '§');",
    "machine example.com login app password §",
    "the staging password is §, rotate it later",
    '{"name":"DB_PASSWORD","value":"§"}',
    'variable "db_password" {\n  default = "§"\n}',
    "POSTGRES_PASSWORD: ${PW:-§}",
    "-Djavax.net.ssl.trustStorePassword=§",
    "keytool -list -storepass § -v",
    "await page.getByLabel('Password').fill('§');",
    "JWT_SECRET=§",
    "redis-cli -h cache -a § ping",
    "docker login -u app -p § example.com",
]
TOKEN_PLACES = [
    "aws_secret_access_key = §",
    "AWS_SESSION_TOKEN=§",
    "SECRET_KEY_BASE=§",
    "MAILER_KEY=§",
    "API_KEY_BILLING=§",
    'client_secret: "§"',
    '{"access_token":"§","expires_in":3600}',
    "apiKey: '§',",
    "//registry.example.com/:_authToken=§",
    "https://example.com/v1/items?api_key=§&page=2",
    "cli --token § status",
    "curl -H 'X-Api-Key: §'",
    'curl -H "Authorization: Bearer §" https://example.com',
    '{"Authorization": "Token §"}',
    "sent Bearer § upstream",
    "the api key is § for now",
    'signingSecret := []byte("§")',
    "process.env.JWT_SECRET ?? '§'",
    "aws configure set aws_secret_access_key §",
    'const mailerApiKey = "§";',
    "AccountName=shop;AccountKey=§;EndpointSuffix=example.com",
]
HARMLESS = [
    "password = get_password()",
    'password = os.environ["DB_PASSWORD"]',
    "password = request.form.get('password')",
    "password: process.env.DB_PASSWORD,",
    "connect(user=user, password=password)",
    "connect(password=pw, port=5432)",
    "self.password = new_password",
    "password1 = password2",
    "def login(user: str, password: str, token: str | None = None):",
    "    password: SecretStr\n    token: Optional[str]\n",
    "password: string;",
    "if password == other or token != expected:",
    'getpass("Password: ") or input("Again: ")',
    '"password": "Enter your password"',
    'PASSWORD_FIELD = "password"',
    'password_env = "DB_PASSWORD"',
    "PASSWORD_MIN_LENGTH=12",
    "POSTGRES_PASSWORD_FILE=/run/secrets/db",
    "DB_PASSWORD=${DB_PASSWORD}",
    "DB_PASSWORD=$(cat secret.txt)",
    "DB_PASSWORD=\nDB_HOST=localhost",
    "password: {{ vault_password }}",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "password: <your password>",
    "password=********",
    "API_KEY=your-api-key-here",
    "ANTHROPIC_API_KEY=sk-ant-...",
    "docker login --password-stdin",
    "--password PASSWORD  the password to use",
    "The password is required, and the token is stored in the keyring.",
    "max_tokens=4096",
    "def sign(private_key: ed25519.Ed25519PrivateKey, peer_key: X25519PublicKey):",
    "--- PASS: TestHandler2 (0.00s)",
    '"generate-password": "^1.7.1",',
    "the password is base64 encoded",
    "WHERE password = @password",
    '"input_tokens": 123456, "tokenizer": "bert-base-uncased"',
    'token = "identifier"',
    "token = tokens[index + 1]",
    "token = base64Token",
    "secretName: shop-tls-2024",
    "private_key = ~/.ssh/id_ed25519",
    "PWD=/srv/kiln2/current",
    "first_pass = compile_pass2",
    "sorted(rows, key=lambda row: row.key)",
    "Authorization: Bearer $TOKEN",
    'headers["Authorization"] = f"Bearer {token}"',
    "Bearer authentication and Basic authentication differ.",
    "postgres://user:password@localhost/db",
    "postgres://app:${DB_PASSWORD}@db/shop",
    "https://example.com:8443/@scope/package",
    "ssh://git@example.com:22/shop.git",
    "docker run -u app:staff image",
    "mysql -u root -p shop",
    "git switch task-1234-make-the-kiln-relay-configurable",
    "pip install sk-learn-compatible-estimators",
    "npm_config_registry and hf_hub_download",
    "a key file starts with -----BEGIN " + "RSA PRIVATE KEY----- and is kept in /etc/ssl/private/Kiln2024",
    "-----BEGIN " + "PRIVATE KEY-----\n...\n-----END " + "PRIVATE KEY-----",
    "ghp_" + "x" * 36,
]


def secrets(seed):
    rng = random.Random(seed)
    samples = private_keys(rng)
    for place in KEY_PLACES:
        samples += [Sample("provider key", place.replace("@", key), (key,)) for _, key in provider_keys(rng)]
    for group, places, make in [("password", PASSWORD_PLACES, password), ("token", TOKEN_PLACES, token)]:
        for place in places:
            value = make(rng)
            samples.append(Sample(group, place.replace("§", value), (value,)))
    login = base64.b64encode(f"app:{password(rng)}".encode()).decode()
    hook = f"T{chars(rng, UPPER, 10)}/B{chars(rng, UPPER, 10)}/{chars(rng, ALNUM, 24)}"
    plain, phrase, user = "".join(rng.sample(WORDS, 2)), "-".join(rng.sample(WORDS, 4)), chars(rng, HEX, 40)
    return [
        *samples,
        Sample("token", f"Authorization: Basic {login}", (login,)),
        Sample("token", f"POST https://hooks.slack.com/services/{hook} failed", (hook,)),
        Sample("token", f"git clone https://{user}@example.com/shop.git", (user,)),
        Sample("password", f"DB_PASSWORD={plain}", (plain,)),
        Sample("password", f"host=db password={plain} port=5432", (plain,)),
        Sample("password", f"password: {phrase}", (phrase,)),
        Sample("password", f"db:\n  password: {plain}\n", (plain,)),
        Sample("password", f'password = "{plain} {plain}"', (f"{plain} {plain}",)),
    ]


def harmless(seed):
    rng = random.Random(seed)
    identifier = uuid.UUID(int=rng.getrandbits(128), version=4)
    certificate = "\n".join(chars(rng, BASE64, 64) for _ in range(12))
    opaque = [
        f"commit {chars(rng, HEX, 40)}",
        f"image@sha256:{chars(rng, HEX, 64)}",
        f'cache_key = "{chars(rng, HEX, 32)}"',
        f"password_hash = '{chars(rng, HEX, 64)}'",
        f"token_id: {identifier}",
        f'"idempotency_key": "{identifier}"',
        f"/var/lib/secrets/{identifier}/token.json",
        f"resumed session={identifier}",
        f'"integrity": "sha512-{chars(rng, BASE64, 86)}=="',
        f"public_key = {chars(rng, BASE64, 43)}=",
        f"toolu_{chars(rng, ALNUM, 24)}",
        f"data:image/png;base64,{chars(rng, BASE64, 4000)}",
        f"-----BEGIN CERTIFICATE-----\n{certificate}\n-----END CERTIFICATE-----",
    ]
    return [Sample("code and placeholders", text) for text in HARMLESS] + [Sample("hashes and ids", t) for t in opaque]
