"""The models that run on this machine: the sentence encoder and the token counter."""

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_ENCODING = "o200k_base"
