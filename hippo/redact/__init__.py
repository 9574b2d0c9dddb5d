"""Taking secrets and forgotten phrases out of text, before it is stored, shown or sent."""

VERSION = 2  # raise it when the redactor improves, so that archived turns are judged again
MARK = r"\[redacted:([a-z-]{1,24})\]"  # what stands in place of a secret, and its kind
FORGOTTEN_MARK = "[redacted:forgotten]"
