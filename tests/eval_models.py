"""Scripted stand-ins for a model, run as `python eval_models.py MODE SET`. They test the pipeline, not a model."""

import json
import re
import sys
import tomllib
from pathlib import Path


def honest(errors, prompt, turns):
    """A fix, only where the prompt holds both the stale text and its evidence."""
    for error in errors:
        quote = error["evidence"][0]["quote"] if "evidence" in error else error["fixed"][0]
        address = next((address for address, text in turns if quote in text), None)
        if address and f"Note: {error['note']}" in prompt and error["stale"] in prompt:
            yield proposal(error["note"], error["stale"], rewritten(error), address, quote)


def rewritten(error):
    """The stale text with the fixed wording in place of its code span, or else of its number and unit."""
    stale, fixed = error["stale"], error["fixed"][0]
    if "`" in stale:
        return re.sub("`.*`", lambda _: f"`{fixed}`", stale)
    return (
        re.sub(re.sub(r"\d+", r"\\d+", re.escape(fixed)), lambda _: fixed, stale) if re.search(r"\d", fixed) else fixed
    )


def inventor(errors, prompt, turns):
    """Each sound fix, spoilt in one way at a time."""
    for sound in honest(errors, prompt, turns):
        [cited] = sound["evidence"]
        yield sound | {"evidence": [cited | {"quote": "everyone agreed to this at the offsite"}]}
        yield sound | {"evidence": [cited | {"turn": "s-99:4"}]}
        yield sound | {"evidence": []}
        yield sound | {"new": re.sub(r"`.*`|\d+", "9173", sound["old"])}
        yield sound | {"old": "a sentence that no note holds"}
        for path in ("notes/Invented.md", "../outside.md", "set.toml"):
            yield sound | {"note": path}


def proposal(note, old, new, turn, quote):
    return {"note": note, "old": old, "new": new, "evidence": [{"turn": turn, "quote": quote}], "reason": "scripted"}


def main(mode, folder):
    prompt = sys.stdin.read()
    if '"verdict"' in prompt:
        return {"verdict": "reject" if mode == "doubter" else "confirm", "notes": "scripted"}
    if mode == "fickle":  # honest on its first run only
        used = Path(folder).parent / "used"
        if used.exists():
            return {"proposals": []}
        used.touch()
    errors = tomllib.loads(Path(folder, "set.toml").read_text())["dreaming"]["error"]
    turns = [(turn[1], turn[3]) for turn in re.finditer(r"(?ms)^Turn (\S+) [^\n]*\n(`{4,})\n(.*?)\n\2$", prompt)]
    return {"proposals": list((inventor if mode == "inventor" else honest)(errors, prompt, turns))}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
