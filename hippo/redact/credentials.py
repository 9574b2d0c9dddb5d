"""Secrets that are known by their own shape: providers' keys, JWTs and private key blocks.

Each check is called with the place of a cue that `redact` has found, and looks only around it.
"""

import re
from collections.abc import Callable
from functools import cache, partial

Span = tuple[int, int, str]
"""Start, end and kind. An empty kind marks a lookalike, which need not be read again for the same cue."""

Check = Callable[[str, int, int], Span | None]


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile on first use: a hook that redacts one prompt should not pay for every rule."""
    return re.compile(pattern, re.ASCII)


# Kind, the lower-case cues that a key starts with, and its shape from there. Where a shape has a group, that is the
# secret. An unbounded repeat is always a shape's last required part, so a long scan never ends in a failed match.
_PROVIDERS = (
    ("anthropic-key", "sk-ant-", r"sk-ant-[\w-]{20,}"),
    ("openai-key", "sk-", r"sk-[\w-]{20,}"),
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z0-9]{20}\w*"),
    ("github-token", "github_pat_", r"github_pat_\w{22,}"),
    ("gitlab-token", "glpat- gldt- glrt- glptt- glcbt- gloas-", r"gl[a-z]{2,3}-[\w-]{20,}(?:\.\w\w\.\w{9})?"),
    ("aws-key", "akia asia abia", r"A(?:KI|SI|BI)A[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("google-key", "aiza", r"AIza[\w-]{30,}"),
    ("google-token", "ya29.", r"ya29\.(?:\w\.)?[\w-]{20,}"),
    ("google-token", "1//0", r"1//0[\w-]{40,}"),
    ("google-secret", "gocspx-", r"GOCSPX-[\w-]{20,}"),
    ("slack-token", "xox xapp-", r"(?:xoxe\.)?(?:xox[abcdeoprs]|xapp)-[A-Za-z0-9-]{16,}"),
    ("slack-webhook", "hooks.slack.com/", r"hooks\.slack\.com/(?:services|workflows|triggers)/(T[A-Za-z0-9/]{30,})"),
    ("discord-webhook", "/api/webhooks/", r"/api/webhooks/\d{17,20}/([\w-]{60,})"),
    ("telegram-token", ":aa", r"(?<=\d{8}):(AA[\w-]{32,})"),
    ("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_", r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    ("stripe-key", "whsec_", r"whsec_[A-Za-z0-9+/=]{24,}"),
    ("npm-token", "npm_", r"npm_[A-Za-z0-9]{30,}"),
    ("pypi-token", "pypi-ag", r"pypi-Ag[\w-]{40,}"),
    ("huggingface-token", "hf_", r"hf_[A-Za-z0-9]{30,}"),
    ("sendgrid-key", "sg.", r"SG\.[\w-]{16,32}\.[\w-]{16,}"),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", r"do[por]_v1_[0-9a-f]{40,}"),
    ("shopify-token", "shpat_ shpss_ shpca_ shppa_", r"shp[a-z]{2}_[0-9a-fA-F]{32,}"),
    ("docker-token", "dckr_pat_ dckr_oat_", r"dckr_[po]at_[\w-]{20,}"),
    ("databricks-token", "dapi", r"dapi[0-9a-f]{32,}"),
    ("groq-key", "gsk_", r"gsk_[A-Za-z0-9]{40,}"),
    ("xai-key", "xai-", r"xai-[A-Za-z0-9]{40,}"),
    ("perplexity-key", "pplx-", r"pplx-[A-Za-z0-9]{40,}"),
    ("replicate-token", "r8_", r"r8_[A-Za-z0-9]{35,}"),
    ("linear-key", "lin_api_", r"lin_api_[A-Za-z0-9]{32,}"),
    ("notion-token", "ntn_", r"ntn_[A-Za-z0-9]{40,}"),
    ("atlassian-token", "atatt3", r"ATATT3[\w=-]{40,}"),
    ("sentry-token", "sntrys_ sntryu_", r"sntry[su]_[\w+/=]{40,}"),
    ("grafana-token", "glsa_ glc_", r"gl(?:sa|c)_[\w+/=]{32,}"),
    ("supabase-key", "sbp_ sb_secret_", r"sb(?:p|_secret)_[\w-]{30,}"),
    ("vault-token", "hvs. hvb.", r"hv[sb]\.[\w-]{24,}"),
    ("tailscale-key", "tskey-", r"tskey-[A-Za-z0-9-]{24,}"),
    ("age-key", "age-secret-key-1", r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    ("onepassword-token", "ops_eyj", r"ops_eyJ[\w+/=-]{40,}"),
    ("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", r"dp\.[a-z]{2}\.(?:[\w-]{2,35}\.)?[A-Za-z0-9]{40,}"),
    ("postman-key", "pmak-", r"PMAK-[0-9a-f]{24}-[0-9a-f]{30,}"),
    ("terraform-token", ".atlasv1.", r"\.atlasv1\.([\w=-]{50,})"),
    ("pulumi-token", "pul-", r"pul-[0-9a-f]{40,}"),
    ("planetscale-token", "pscale_", r"pscale_[a-z]{2,5}_[\w=.-]{30,}"),
    ("netlify-token", "nfp_", r"nfp_[A-Za-z0-9]{30,}"),
    ("fly-token", "fm2_ fo1_", r"f(?:m2|o1)_[\w+/=-]{40,}"),
    ("figma-token", "figd_", r"figd_[\w-]{30,}"),
    ("langsmith-key", "lsv2_", r"lsv2_[a-z]{2}_\w{32,}"),
    ("newrelic-key", "nrak-", r"NRAK-[A-Z0-9]{27}"),
    ("square-token", "sq0atp- sq0csp-", r"sq0[a-z]{3}-[\w-]{22,}"),
    ("rubygems-key", "rubygems_", r"rubygems_[0-9a-f]{48}"),
    ("azure-secret", "8q~", r"(?<=[\w.~-]{3})8Q~([\w.~-]{31,})"),
    ("jwt", "eyj", r"eyJ[\w-]{10,512}+={0,2}\.{1,2}[\w-]{6,}(?:={0,2}\.[\w-]+){0,3}"),
)

# A key may follow a letter or digit only where that ends an escape: \n, %3D or a terminal colour.
_AFTER_ESCAPE = r"(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)"
_BLANKED = r"x{8}|X{8}|(?:your|YOUR)[_-]?(?:[A-Za-z]{1,12}[_-])?(?i:api|key|token|secret)|(?i:placeholder)"
_LONGEST_KEY = 1 << 18
_KEY_LINE = r"(?<!\\)[A-Za-z0-9+/]{16,}={0,2}"


def _provider_key(kind: str, shape: str, text: str, start: int, _end: int) -> Span | None:
    glued = start > 0 and text[start - 1].isascii() and text[start - 1].isalnum() and text[start] not in "/:.8"
    if glued and not compiled(_AFTER_ESCAPE).match(text, start):
        return None
    match = compiled(shape).match(text, start)
    if not match:
        return None
    key = match[match.lastindex or 0]
    # Words joined by dashes or underscores, as in a branch's name, have neither a long run nor stray capitals.
    opaque = compiled(r"[A-Za-z0-9]{20}|\d{10}|[A-Z]\d|\d[A-Z]|[a-z][A-Z]").search(key)
    return match.end() - len(key), match.end(), kind if opaque and not compiled(_BLANKED).search(key) else ""


def _is_key_text(run: str) -> bool:
    return len(set(run)) >= 6 and run != run.lower() and run != run.upper() and run.count("/") * 8 <= len(run)


def _key_from_header(text: str, start: int, _end: int) -> Span | None:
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
        return start, footer.end(), "private-key"
    end = _end_of_cut_key(text, body, runs)
    return (start, end, "private-key") if end > body else None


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


def _key_from_footer(text: str, start: int, _end: int) -> Span | None:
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
    return (first, footer.end(), "private-key") if start - first >= 40 else None


CHECKS: dict[str, Check] = {
    **{cue: partial(_provider_key, kind, shape) for kind, cues, shape in _PROVIDERS for cue in cues.split()},
    "-----begin ": _key_from_header,
    "-----end ": _key_from_footer,
}
