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
RANDOM = "q7Zk2Vx9Lm4Rt8Wb"
HEX_VALUE = "9f2c4e71b0a3d85c6e1f7a4b2d9c0e83"
UUID = "9f2c4e71-b0a3-4d85-8c1e-7a5b3c9d2e6f"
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
# A call may stand before ⇒. Each secret is between « and ». §R and §L are a short and a long random value, §H is in
# hexadecimal, and §U is a UUID.
MARKED = [
    # by a name
    "SMTP_PASSWORD=«qzvk wmxt hjrb plnd»\nSMTP_PORT=587",
    "db:\n  password: «copper otter lantern»  # rotate\n",
    "WIFI_PASSWORD=«Otter Maple 77»",
    "PGPASSWORD=«postgres» psql -h db",
    "PGPASSWORD=«otter» pg_dump shop",
    "seed phrase: «gravel lunar pact shrimp velvet oak ribbon mule canvas drift that ember»",
    "password: must have twelve characters",
    "DB_PASSWORD=«x9(§R»",
    "[db]\npassword = «otter77»",
    "app.ini ⇒ [db]\nuser = app\npassword = «ottermaple»\n",
    "MAILER_KEY=«§U»",
    "--token «kiln2otter»",
    "API_TOKEN=«qzkvxlmrtwbycnph»",
    "SECRET_KEY = «x9*Kq#2vLm&Zr»",
    "SMTP_PASS=«otter»",
    "CARD_PIN=«483920»",
    'pass: "«otter77»"',
    "ADMINPASS=«otter77»",
    'let key = Secret::new("«§H»");',
    'var token = new ApiToken("«§H»");',
    'client = Client(api_key=SecretStr("«§H»"))',
    'headers.put("X-Api-Key", "«§H»");',
    "api-key: «§H»",
    "aes_key = bytes.fromhex('«§H»')",
    "export SENTRY_DSN=https://«§H»@o1.ingest.example.com/7",
    "Authorization: «§H»",
    "Authorization: SSWS «§H»",
    "ANSIBLE_VAULT_PASSWORD: '«otter maple»'",
    "Enter password: «otter77»",
    "Your new API key (shown once): «§H»",
    "Your API key has been created:\n\n  «§H»\n\nKeep it safe.",
    "user=app pass=«Otter77» host=db",
    "<Password><![CDATA[«otter77»]]></Password>",
    '<property name="password" value="«ottermaple»"/>',
    '<input type="password" value="«Otter77!»">',
    "     7\tpassword: «otter»\n     8\tport: 5",
    "+  password: «otter»\n",
    "config.yml:7:  password: «otter»\n",
    "DB_PASSWORD=«otter77» # it was «otter77» before",
    "PASSWORD=«postgres» and then postgres started",
    "API_TOKEN=«§H»\nprobe /v1/items/«§H» failed",
    # by a sentence
    "the password for the staging database is «Otter2024!», I think",
    "use «Otter2024» as the admin password",
    "Das Passwort lautet «Otter#614» und gilt heute.",
    "密码：«§R»，请部署",
    "пароль от него «Otter!385», и всё",
    "my openweather key is «§H»",
    "use this key «§H» for the weather calls",
    "Credentials: admin / «Otter2024!»",
    "The password is hashed with Argon2id, as RFC9106 says.",
    "The token bug came with §H last week.",
    "I changed the password check in validateInput2 and in PR#1234.",
    "The wifi password is «ottermaple».",
    "The password is mandatory.",
    '"password": "Contraseña"',
    # by a place
    "kubectl create secret generic db --from-literal=mailer=«Otter77!x»",
    "postgres://app:«ot/ter77»@db/shop",
    "app:«otter»@tcp(db:3306)/shop",
    "db:5432:shop:app:«otter»",
    "mongosh -u app -p «otter»",
    "sqlcmd -P «otter»",
    "ldapsearch -D cn=app -w «otter»",
    "openssl enc -k «otter»",
    "htpasswd -b users app «otter»",
    "influx -U app -P «Otter77»",
    'ConvertTo-SecureString "«otter»" -AsPlainText',
    "echo 'app:«otter»' | chpasswd",
    "<secret>«otter»</secret>",
    "${DB_PASSWORD:-«otter77»}",
    "sshpass -p '«otter»' ssh box",
    "CREATE USER app IDENTIFIED BY '«otter»'",
    "echo «otter» | sudo -S ls",
    "gh secret set MAILER --body «otter77»",
    'jwt.sign(claims, "«otter2024»")',
    'get(url, auth=("app", "«otter»"))',
    "smtp.login('app', '«otter»')",
    'mysqli_connect("db", "app", "«Otter77»", "shop");',
    "Cookie: theme=dark; sid=«§H»; other=«§R»; a=b",
    "example.org\tFALSE\t/\tTRUE\t0\tsid\t«§H»",
    "https://example.com/a?sv=2&sig=«§L%3D»",
    "https://rpc.example.com/v3/«§H»",
    "https://api.example.com/v1/§U",
    "https://example.com/reset-password/«§L»",
    "docker run -u app:staff -p 8080:80 image",
    # by the call
    "echo $DB_PASSWORD ⇒ «ottermaple»",
    "echo $DB_PASSWORD ⇒ «Otter 2024 maple»",
    "printenv MAILER_KEY ⇒ «§U»\n",
    "cat config/master.key ⇒      1→«§H»",
    "pass show mail ⇒ «Otter77!»\nlogin: app",
    "python -c 'import secrets; print(secrets.token_hex(16))' ⇒ «§H»",
    "jq -r .access_token reply.json ⇒ «§R»",
    "heroku auth:token ⇒ «§U»",
    "cat .env ⇒ MAILER=«§H»\nTENANT_ID=§U\nGIT_SHA=§H0\nHOST=db2",
    "cat .env ⇒ RPC_URL=https://rpc.example.com/«§H»\n",
    "sqlite3 app.db 'select name, password from users' ⇒ app|«Otter77»\nweb|«Maple88»",
    "$ echo $API_TOKEN\n«§H»\n$ ls",
    "git log -1 --format=%H --grep token ⇒ §H",
    "cat .env.example ⇒ MAILER=§H",
    "src/token.ts ⇒ §H",
    "test -n $DB_PASSWORD && echo present ⇒ present",
    "kubectl get secret db -o jsonpath={.metadata.name} ⇒ orders-db-2",
    "grep -rl password . ⇒ Dockerfile\nLoginForm2.vue\n",
    "grep -rl password . ⇒ Dockerfile",
    "echo $DB_PASSWORD | md5 ⇒ §H",
    # by a table or a structure
    " name | api_key | id\n------+-----+--\n kiln | «§H» | §U\n oven | «§R» | 7\n(2 rows)",
    "| User | Password |\n|---|---|\n| app | `«Otter77»` |\n| web | (none) |",
    "┌──┬──┐\n│ user │ token │\n├──┼──┤\n│ app │ «§H» │\n└──┴──┘",
    'user,password,note\napp,"«Otter77»",old2024\nweb,«ottermaple»,',
    "user\tsecret\napp\t«§H»",
    "NAME   NOTE    TOKEN\nkiln           «§H»\noven   spare   «§U»",
    "ID                             NAME\n§L   kiln",
    "| Name | Password |\n|---|---|\n| Admin | required |",
    "INSERT INTO users (id, password, note) VALUES (1, '«Otter77»', 'old2024'), (2, '«Maple88»', NULL);",
    '{"db_password": {"sensitive": true, "type": "string", "value": "«Otter77»"}}',
    '{\n  "value": "«§H»",\n  "name": "API_TOKEN"\n}',
    '[{"name": "API_TOKEN", "ref": 1}, {"name": "BUILD", "value": "§H"}]',
    '{"type": "random_password", "instances": [{"attributes": {"length": 9, "result": "«§R»"}}]}',
    '{"keyName": "key1", "permissions": "FULL", "value": "«§L»"}',
    "<key>ApiSecret</key>\n<string>«§H»</string>",
    "api_keys:\n  - «§H»\n  - «§U»\nbuild: §H0",
    '"tokens": ["«§H»", "«§R»"], "rev": "§H0"',
    "[secrets]\nmailer = «§H»\n\n[build]\nstamp = §H0",
    "passwords:\n  app: «Otter77»\n",
    "kind: Secret\nstringData:\n  mailer: «§H»\n",
    "command:\n  - redis-server\n  - --requirepass\n  - «otter77»\n",
    '["serve", "--api-key", "«§H»"]',
    "Recovery codes:\n\n«a7k2-9xq4-m3p8»\n«z5w1-6td9-h2c7»\n",
    # by its looks
    "bot.run('«§L»')",
    "try «§L» instead",
    'new Mailer("«kiln_live_§L»")',
    "aws,«§L/§R+a»",
    "request id §L",
    "commit §H, §U and toolu_01§R3Yc6Np",
    "/srv/uploads/§L/cover.png",
    "https://docs.example.com/d/§L/edit",
    "https://example.com/list?si=§R&pageToken=§L",
    '"nextToken": "§L"',
    '"nonce": "§L", "signature": "§L"',
    "the digest is §L",
    "[Peer]\nPublicKey = §L=",
    "class AbstractSingletonProxyFactoryBeanV2Impl and _ZN4kiln5Relay6switchEPKcm",
    'data-site-key="§L"',
    "git checkout feature/KILN-4821-fix-OAuth2-token-refresh",
    "Traceback in xmlSecOpenSSLAppKeyLoadBIO and NSURLSessionHTTPCookieStorage",
]


def filled(example):
    """The call of one of the marked examples, and its result."""
    call, _, text = example.replace("§L", RANDOM + "3Yc6Np1HdJ5s").replace("§R", RANDOM).rpartition(" ⇒ ")
    return call, text.replace("§H", HEX_VALUE).replace("§U", UUID)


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
