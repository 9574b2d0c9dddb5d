"""Recognising, by its path, a file whose purpose is to hold secrets."""

import re

_NAME = r"""
    (?:.*[._-])?(?:env|envrc|dotenv|flaskenv)(?:[._-].*)?
  | (?:.*[._-])?(?:secrets?|credentials?|creds|passwords?|kubeconfig|service[_-]?account)(?:[._-].*)?
  | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|ovpn|tfvars|tfstate|vars)(?:\..*)?
  | \.?(?:npmrc|yarnrc|netrc|pypirc|pgpass|htpasswd|dockercfg|s3cfg|boto|my\.cnf|vault[_-]pass.*|auth\.json)
  | id_(?:rsa|dsa|ecdsa|ed25519)
"""
_FOLDER = r"\.?(?:secrets?|credentials)|\.envs?|\.ssh|\.aws|\.gnupg|\.kube"
# `env.ts` and `secrets.py` are programs about secrets, and `.env.example` shows the names without the values.
_HARMLESS = r"""
    .*\.(?:py|pyi|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|swift|c|h|cc|cpp|exs?|scala|tf|sql|vue|svelte|html|css|mdx?|rst)
  | (?:.*[._-])?(?:example|sample|template|dist)(?:\.\w+)?
"""


def is_key_file(path: str) -> bool:
    """Whether a path is named like a file of keys or of an environment's values, or lies in a folder of them."""
    *folders, name = path.lower().split("/")
    if re.fullmatch(_HARMLESS, name, re.VERBOSE):
        return False
    return bool(re.fullmatch(_NAME, name, re.VERBOSE)) or any(re.fullmatch(_FOLDER, folder) for folder in folders)
