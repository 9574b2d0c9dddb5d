"""Secrets that are known by their own shape: providers' keys, JWTs, private keys, and the plainest passwords."""

import re
from functools import partial

from hippo.redact.values import Check, Look, Span, compiled, is_stand_in, look_of

# A key that is missing here is redacted all the same for looking random. These give the mark a better name.
_PREFIXES = """
    anthropic-key sk-ant-, openai-key sk-, github-token ghp_ gho_ ghu_ ghs_ ghr_ github_pat_, google-key AIza,
    gitlab-token glpat- gldt- glrt- glptt- glcbt- gloas-, google-token ya29. 1//0, google-secret GOCSPX-,
    slack-token xoxa- xoxb- xoxc- xoxd- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-, npm-token npm_, pypi-token pypi-Ag,
    stripe-key sk_live_ sk_test_ rk_live_ rk_test_ whsec_, huggingface-token hf_, sendgrid-key SG., groq-key gsk_,
    digitalocean-token dop_v1_ doo_v1_ dor_v1_, shopify-token shpat_ shpss_ shpca_ shppa_, databricks-token dapi,
    docker-token dckr_pat_ dckr_oat_, xai-key xai-, perplexity-key pplx-, replicate-token r8_, linear-key lin_api_,
    notion-token ntn_, atlassian-token ATATT3, sentry-token sntrys_ sntryu_, grafana-token glsa_ glc_,
    supabase-key sbp_ sb_secret_, vault-token hvs. hvb., tailscale-key tskey-, age-key AGE-SECRET-KEY-1,
    onepassword-token ops_eyJ, doppler-token dp.pt. dp.st. dp.sa. dp.ct., postman-key PMAK-, pulumi-token pul-,
    planetscale-token pscale_, netlify-token nfp_, fly-token fm2_ fo1_, figma-token figd_, langsmith-key lsv2_,
    newrelic-key NRAK-, square-token sq0atp- sq0csp-, rubygems-key rubygems_
"""
_IN_BASE64 = ("whsec_", "sntrys_", "glc_", "ops_eyJ", "fm2_", "ATATT3")
_REST = r"(?!(?<=sk-)ant-)(?:(?<=\.)\w{1,15}\.)?[\w-]{16,}+(?:\.\w\w\.\w{9}|\.[\w-]{16,}+)*+"
# Kind, cue, and the shape from there. Where a shape has a group, that is the secret.
_SHAPES = (
    *(
        (kind, prefix, re.escape(prefix) + (r"[\w+/=-]{24,}+" if prefix in _IN_BASE64 else _REST))
        for kind, *prefixes in map(str.split, _PREFIXES.split(","))
        for prefix in prefixes
    ),
    *(("aws-key", prefix, prefix + "[A-Z0-9]{16}(?![A-Za-z0-9])") for prefix in ("AKIA", "ASIA", "ABIA")),
    ("slack-webhook", "hooks.slack.com/", r"hooks\.slack\.com/(?:services|workflows|triggers)/(T[A-Za-z0-9/]{30,})"),
    ("discord-webhook", "/api/webhooks/", r"/api/webhooks/\d{17,20}/([\w-]{60,})"),
    ("telegram-token", ":AA", r"(?<=\d{8}):(AA[\w-]{32,})"),
    ("terraform-token", ".atlasv1.", r"\.atlasv1\.([\w=-]{50,})"),
    ("azure-secret", "8Q~", r"(?<=[\w.~-]{3})8Q~([\w.~-]{31,})"),
    ("jwt", "eyJ", r"eyJ[\w-]{10,512}+={0,2}\.{1,2}[\w-]{6,}(?:={0,2}\.[\w-]+){0,3}"),
)
# A key may follow a letter or digit only where that ends an escape: \n, %3D or a terminal colour.
_BEGINS = r"(?<![A-Za-z0-9])|(?=[/:.8])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)"
# Words joined by dashes or underscores, as in a branch's name, have neither a long run nor stray capitals.
_OPAQUE = r"[A-Za-z0-9]{20}|\d{10}|[A-Z]\d|\d[A-Z]|[a-z][A-Z]"
_BLANKED = r"x{8}|X{8}|(?:your|YOUR)[_-]?(?:[A-Za-z]{1,12}[_-])?(?i:api|key|token|secret)|(?i:placeholder)"
_LONGEST_KEY = 1 << 18
_KEY_LINE = r"(?<!\\)[A-Za-z0-9+/]{16,}={0,2}"
# The judge finds these too, but no surroundings may talk it out of them. A cue, and the shape from there.
_PASSWORDS = {
    "://": r"""://(?:([\w-]{20,128}+)(?<![a-z-]{12})(?::x-oauth-basic|:)?"""
    r"""|[^\s/:"'<>\[]{0,128}+:(?!\d{1,5}/)([^\s/"'<>]{1,256}|[^\s@"'<>]{8,128}+))@(?=[\w\[$({<])""",
    "password=": r"""PASSWORD=["']?(?![/~-]|[A-Z_]+\b)([\w!@#%^*+-]{4,256}+)(?=["']|;?\s*?(?:\n|\Z)| [^=])""",
    "password:": r"""(?i:password): ([A-Za-z][a-z]{3,}+\d++!?)(?=\s|\Z)""",
    "password": r"""(?i:password)(?:\\?["']? ?[:=] ?\\?["']|(?<=-password)=)(?=[^\s"']{0,64}\d)(?=\d{0,9}[A-Za-z])"""
    r"""([\w!@#%^&*+-]{6,256}+)(?=\\?["']|\s|\Z)""",
    "curl ": r"""curl [^\n|;&]{0,300}?(?<= )(?:-u|--user) ["']?[\w.@-]{1,64}+:([^\s"'`]{3,256}+)""",
    "mysql": r"""mysql\w*+ (?:[^\n|;&]{0,200}? )?-p["']?((?<=')[^'\n]{1,256}+|(?<=")[^"\n]{1,256}+|[^\s"'`]{1,256}+)""",
    "password:-": r"PASSWORD:-([\w!@#%^*+-]{4,256}+)\}",
    "<secret>": r"<secret>([^\s<]{4,256}+)</",
    "sshpass -p": r"""sshpass -p ?["']?([^\s"'`]{3,256}+)""",
    "htpasswd -": r"""htpasswd -\w*b\w*(?: \S++){1,2} ["']?([^\s"'`|>&;]{3,256}+)""",
    "identified ": r"""IDENTIFIED(?: WITH \w+)? BY ["']([^"'\n]{3,256}+)""",
    ":5432:": r":5432:[\w*-]++:[\w-]++:([^\s@]{4,256}+)",
}
# The same, where the password stands before its cue on the line.
_PASSWORDS_BEFORE = {
    "@tcp(": r"""\w:([^\s:"'`]{3,128}+)\Z""",
    "chpasswd": r"""\w:([^\s"'|]{4,128}+)["']? ?\| ?(?:sudo )?\Z""",
}
_PRINTS_VARIABLE = (
    r"""(?:echo "?\$\{?|printenv )\w*(?:PASSWORD|_PASS|SECRET|TOKEN|(?:API|SECRET)_KEY)\}?"?(?:\n[A-Z].*)?\Z"""
)
_NO_PASSWORD = (
    r"(?i)(?:my|db)?_?(?:pass(?:word|wd)?|pwd?|secret|token|none|null|true|false)\d?\Z|.*(?:your|change|example)"
)


def _provider_key(kind: str, shape: str, text: str, start: int) -> Span | None:
    """The key that starts here. A lookalike gets an empty kind, so that it need not be read again."""
    match = compiled(_BEGINS).match(text, start) and compiled(shape).match(text, start)
    if not match:
        return None
    key = match[match.lastindex or 0]
    real = compiled(_OPAQUE).search(key) and not compiled(_BLANKED).search(key)
    return match.end() - len(key), match.end(), kind if real else "", False


def _is_key_text(run: str) -> bool:
    return len(set(run)) >= 6 and run != run.lower() and run != run.upper() and run.count("/") * 8 <= len(run)


def _key_from_header(text: str, start: int) -> Span | None:
    """The private key that begins here, whole or cut off."""
    header = compiled(r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----").match(text, start)
    if not header:
        return None
    # Every header holds dashes, so stopping at the next ones reads no text twice.
    body = header.end()
    stop = text.find("-----", body, body + _LONGEST_KEY)
    stop = body + _LONGEST_KEY if stop < 0 else stop
    runs = list(compiled(_KEY_LINE).finditer(text, body, stop))
    if not runs:
        return None
    footer = compiled(r"-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----").match(text, stop)
    keyed = sum(len(run[0]) for run in runs if _is_key_text(run[0]) or (len(run[0]) >= 40 and len(set(run[0])) > 2))
    if footer and keyed * 3 >= stop - body:
        return start, footer.end(), "private-key", False
    end = _end_of_cut_key(text, body, runs)
    return (start, end, "private-key", False) if end > body else None


def _end_of_cut_key(text: str, body: int, runs: list[re.Match[str]]) -> int:
    """Follow the key's lines across whatever a file read, a diff or a string literal has put between them."""
    end = body
    for run in runs:
        gap = run.start() - end
        if gap > (200 if end == body else 120):
            break
        whole_line = len(run[0]) >= 60 and (_is_key_text(run[0]) or "AAAA" in run[0])
        next_to = not compiled(r"(?<!\\)[A-Za-z]").search(text, end, run.start())
        if whole_line or (next_to and _is_key_text(run[0])):
            end = run.end()
    stub = compiled(r"(?:\r?\n|\\n)(?: *\d+[\t→])?([A-Za-z0-9+/=]{1,15})(?=\Z|[\r\n\"…]|\\n|\.\.\.)").match(text, end)
    if end > body and stub and not (stub[1].isalpha() and stub[1][1:].islower()):
        return stub.end()
    return end


def _key_from_footer(text: str, start: int) -> Span | None:
    """The tail of a key whose head is cut off, as `tail` prints it."""
    footer = compiled(r"-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----").match(text, start)
    if not footer:
        return None
    first, floor = start, max(text.rfind("-----", 0, start), start - _LONGEST_KEY, 0)
    for run in reversed(list(compiled(_KEY_LINE).finditer(text, floor, start))):
        if first - run.end() > 60:
            break
        if _is_key_text(run[0]) and (len(run[0]) >= 40 or first - run.end() <= 12):
            first = run.start()
    return (first, footer.end(), "private-key", False) if start - first >= 40 else None


def _password(shape: str, text: str, start: int) -> Span | None:
    return _as_password(compiled(shape).match(text, start))


def _password_before(shape: str, text: str, start: int) -> Span | None:
    return _as_password(compiled(shape).search(text, max(0, start - 160), start))


def _as_password(match: re.Match[str] | None) -> Span | None:
    if not match or not match.lastindex:
        return None
    value = match[match.lastindex]
    if is_stand_in(value) or compiled(_NO_PASSWORD).match(value):
        return None
    return *match.span(match.lastindex), "password", look_of(value) is Look.RANDOM


def printed_variable(text: str, call: str) -> Span | None:
    """The one line that a call printed, if all that the call does is print a variable that is named for a secret."""
    if not compiled(_PRINTS_VARIABLE).match(call):
        return None
    line = compiled(r"\s*+([^\n]{3,4000}?)\s*+\Z").match(text) if len(text) < 5000 else None
    if not line or is_stand_in(line[1]):
        return None
    return *line.span(1), "password" if "PASS" in call else "token", look_of(line[1]) is Look.RANDOM


CHECKS: dict[str, Check] = {
    **{cue: partial(_password, shape) for cue, shape in _PASSWORDS.items()},
    **{cue: partial(_password_before, shape) for cue, shape in _PASSWORDS_BEFORE.items()},
    **{cue: partial(_provider_key, kind, shape) for kind, cue, shape in _SHAPES},
    "-----begin ": _key_from_header,
    "-----end ": _key_from_footer,
}
