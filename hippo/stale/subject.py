"""Telling whether a page means this repository's lost name, or a namesake in a sample or in another project."""

import posixpath
import re
from collections import defaultdict

from hippo.checkout.declarations import declares_name
from hippo.checkout.losses import Loss, Losses, texts_at
from hippo.checkout.source import NameSearch, is_test, line_around
from hippo.checkout.tracked import Checkout
from hippo.notes.note_files import NoteFile
from hippo.stale.find import StaleName
from hippo.stale.mentions import FENCE, LINK, PATH, WORD, Mention, is_shaped
from hippo.stale.tense import is_about_this_code, is_in_skill

_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def meant_here(
    checkout: Checkout, losses: Losses, named: list[tuple[NoteFile, Mention]], names: list[StaleName]
) -> list[StaleName]:
    """The lost names for which there is evidence that their pages mean this code.

    Where the name and its page are not evidence enough, the page must use another name that the same file declared.
    """
    notes = {note.path: note for note, _ in named}
    mentions = defaultdict(list)
    for note, mention in named:
        mentions[note.path].append(mention)
    names = [name for name in names if not _may_be_any_programs(checkout, notes[name.note], name.name, name.loss)]
    lost = {name.mention.path for name in names}
    pages = {name.note for name in names}
    paths = {page: _own_paths(checkout, losses, lost, notes[page], mentions[page]) for page in pages}
    common = checkout.holders(name.name.lower() for name in names if not is_shaped(name.name))
    doubted = {
        name: (f"{name.loss.commit.hash}^" if name.loss.commit.hash else "HEAD", name.loss.path)
        for name in names
        if name.loss and not name.loss.commit.repository
        if (name.name.isupper() and is_test(name.loss.path))  # a test may set up any program's variables
        or not _is_evident(notes[name.note], name.mention, paths[name.note], name.name.lower() in common)
    }
    sources = texts_at(checkout, doubted.values())
    declared = {
        (page, place): _declared(place[1], sources.get(place, ""), mentions[page])
        for page, place in {(name.note, place) for name, place in doubted.items()}
    }
    return [name for name in names if name not in doubted or declared[name.note, doubted[name]] - {name.name}]


def _may_be_any_programs(checkout: Checkout, note: NoteFile, name: str, loss: Loss | None) -> bool:
    """Whether a name is a variable of the environment that a service or a library, too, may read."""
    if not (name.isupper() and loss and loss.quoted) or is_test(loss.path) or is_about_this_code(note):
        return False
    places = (checkout.root.name, *loss.path.split("/")[:-1])
    return name.partition("_")[0].lower() not in {re.sub("[-_]", "", place.lower()) for place in places}


def _is_evident(note: NoteFile, mention: Mention, own_paths: set[str], is_common_word: bool) -> bool:
    """Whether a name and its page are evidence enough. The likelier a namesake, the more it takes."""
    name = mention.name
    if mention.setting == LINK or is_about_this_code(note):
        return True
    if mention.kind == PATH and "/" in mention.path:
        return mention.path in own_paths and (not mention.example or len(own_paths) > 2)
    is_sample = mention.setting == FENCE and mention.kind == WORD
    if len(own_paths) > 1 and not is_sample:
        return True
    if is_in_skill(note):
        return False
    if mention.kind == PATH:
        return len(_PART.findall(posixpath.splitext(name)[0])) > 1
    if is_sample:  # every user of a service has the same variables of the environment, however long their names
        return name.startswith("@") or (len(_PART.findall(name)) > 2 and not name.isupper())
    return mention.kind != WORD or not is_common_word


def _own_paths(checkout: Checkout, losses: Losses, lost: set[str], note: NoteFile, mentions: list[Mention]) -> set[str]:
    """A page's paths that this repository has or had, or none if too many of its paths are some other project's."""
    paths = {mention.path for mention in mentions if mention.kind == PATH and mention.setting != LINK}
    paths = {path for path in paths if "/" in path and not path.startswith(("@", "../"))}
    own = {path for path in paths if path in lost or checkout.ending_in(path) or losses.paths_ending_in(path)}
    if is_in_skill(note):  # a long history has had most of the paths that samples use, so only today's count for it
        return own if sum(map(bool, map(checkout.ending_in, own))) >= 2 * len(paths - own) else set()
    return own if len(own) >= len(paths - own) else set()


def _declared(path: str, source: str, mentions: list[Mention]) -> set[str]:
    """Those of a page's names that a file declares."""
    search = NameSearch(mention.name for mention in mentions if mention.kind != PATH and is_shaped(mention.name))
    found = search.find(source)
    return {name for name, start, end in found if declares_name(path, name, *line_around(source, start, end))}
