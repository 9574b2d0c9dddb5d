"""Judging the identifiers, variables of the environment and flags that notes name."""

import re

from hippo.checkout.losses import Loss
from hippo.checkout.source import is_test
from hippo.checkout.tracked import Checkout
from hippo.notes.note_files import NoteFile
from hippo.stale.finding import Finding, lost_name
from hippo.stale.mentions import FLAG, SPAN, Mention, is_shaped
from hippo.stale.tense import is_about_this_code

# Their flags are not the project's, even if one of its scripts once had the same.
_OTHER_PROGRAMS = re.compile(
    r"[\s$]*(?:sudo )?(?:git|gh|npm|npx|pnpm|yarn|bun|node|deno|pip3?|uv|poetry|pytest|ruff|cargo|go|docker"
    r"|kubectl|helm|curl|wget|brew|apt|apt-get|grep|rg|find|ls|rm|cp|tar|ssh|psql|aws|gcloud|terraform|mvn|gradle) "
)
_DEFINED = re.compile(
    r"(?m)^[ \t>]*(?:export |default |async )*"
    r"(?:(?:const|let|var) (\w+)|type (\w+)[^=\n]* = |([a-z]\w*) :?= |(?:def|function|class|func|fn) (\w+)\b.*[{:]$)"
)


class Words:
    """The names that some notes use and the product's code lacks, given a file that holds each name that it has."""

    def __init__(self, checkout: Checkout, named: list[tuple[NoteFile, Mention]], holders: dict[str, str]) -> None:
        self._checkout = checkout
        self._holders = holders
        self._stems = {name.partition(".")[0] for name in checkout.by_name}
        self.missing = {mention.name for _, mention in named if not self._has(mention)}

    def judge(self, note: NoteFile, mention: Mention, losses: dict[str, Loss]) -> Finding | None:
        name = mention.name
        if name not in self.missing or (mention.kind == FLAG and _OTHER_PROGRAMS.match(mention.phrase)):
            return None
        in_tests = any(form in self._holders for form in spellings(mention))
        is_bare = not (mention.owner or in_tests)
        if loss := losses.get(name):
            sure = not in_tests and self._surely_means(note, mention, loss)
            return lost_name(loss, sure=sure) if loss.declared or is_bare else None
        is_stated = mention.setting == SPAN and is_bare and not mention.example
        return Finding("the code does not have it") if is_stated and name.isidentifier() and is_shaped(name) else None

    def _surely_means(self, note: NoteFile, mention: Mention, loss: Loss) -> bool:
        name = mention.name
        if is_test(loss.path):  # a guide's sample and a test often choose the same name
            if name.isupper():  # but a variable that a test reads is there to be set by whoever runs it
                is_ours = is_shaped(name) and name.count("_") > 1
            else:
                is_ours = is_shaped(name) and (is_about_this_code(note) or is_test(note.path))
        else:  # an agent's instructions are about this code, so there a file or a package that it named counts too
            is_named = loss.quoted and mention.kind != FLAG and not name.isidentifier()
            is_ours = loss.declared or (is_named and is_about_this_code(note))
        return is_ours and not self._is_anothers(note, mention, loss)

    def _is_anothers(self, note: NoteFile, mention: Mention, loss: Loss) -> bool:
        """Whether the note shows the name to be another library's, or one that its own sample makes up."""
        name = re.escape(mention.name)
        if mention.owner and not self._is_own(mention.owner, loss) and ("." in mention.owner or not is_shaped(name)):
            return True
        imports = re.findall(
            rf"from (\w[\w.]*) import .*\b{name}\b|\b{name}\b[^;'\"`]*? from ['\"](\S+)['\"]", note.text
        )
        own = (_is_package_of(python, loss) if python else self._is_own(script, loss) for python, script in imports)
        return _is_samples_own(note, mention.name) or not all(own)

    def _is_own(self, module: str, loss: Loss) -> bool:
        """Whether a module or a package is named after a file or a folder of this repository."""
        parts = re.split("[/-]", module.lstrip("@")) if "/" in module else [module.partition(".")[0]]
        return module.startswith(".") or not self._stems.union(re.split("[/.]", loss.path)).isdisjoint(parts)

    def _has(self, mention: Mention) -> bool:
        holders = (self._holders.get(form) for form in spellings(mention))
        is_file = mention.name in self._stems or self._checkout.ending_in(mention.name)
        return bool(is_file) or any(path and not is_test(path) for path in holders)


def _is_package_of(module: str, loss: Loss) -> bool:
    """Whether a Python import leads to the package that lost a name. A namesake module within it is not that."""
    *folders, name = loss.path.split("/")
    return module.partition(".")[0] in folders or module == name.partition(".")[0]


def _is_samples_own(note: NoteFile, name: str) -> bool:
    """Whether a sample in the note gives the name a value, a body or a file. A bare signature describes the code."""
    defined = (found[found.lastindex or 0] for found in _DEFINED.finditer(note.text))
    return name in defined or re.search(rf"title=\W?{re.escape(name)}\.", note.text) is not None


def spellings(mention: Mention) -> list[str]:
    """The ways in which code may write a name."""
    if mention.kind != FLAG:
        last = mention.name.rpartition("/")[2]
        return [mention.name, last] if is_shaped(last) else [mention.name]
    bare = mention.name.removeprefix("--").removeprefix("no-")
    first, *rest = bare.split("-")
    joined = ["_".join([first, *rest]), first + "".join(map(str.title, rest))] if rest else []
    return [mention.name, f"--{bare}", f'"{bare}"', f"'{bare}'", f"{bare}: bool", *joined]
