"""Judging the files and folders that notes name."""

import os
import posixpath
import re
from difflib import get_close_matches
from pathlib import PurePosixPath

from hippo.checkout.losses import Losses
from hippo.checkout.source import is_test
from hippo.checkout.tracked import Checkout
from hippo.notes.note_files import NoteFile
from hippo.stale.finding import Finding
from hippo.stale.mentions import LINK, PROSE, SPAN, Mention
from hippo.stale.tense import is_about_this_code

NEAR_SPELLING = 0.92
_DISTINCT = re.compile(r"[a-z][A-Z]\w+[A-Z]\w+\.|[-_]\w+[._](?:test|spec)\.")  # three words, or a test of two


class Paths:
    """The paths that some notes name and the checkout lacks, each with the lost path that it may mean."""

    def __init__(self, checkout: Checkout, losses: Losses, named: list[tuple[NoteFile, Mention]]) -> None:
        self._checkout = checkout
        self._losses = losses
        missing = [(note.path, mention) for note, mention in named if not self._exists(note, mention)]
        self._missing = {(note, mention): self._lost_path(note, mention) for note, mention in missing}
        places = {place for note, mention in self._missing for place in _places(note, mention)}
        places.update(filter(None, self._missing.values()))
        self._ignored = {path.rstrip("/") for path in checkout.ignored([*places, *(f"{path}/" for path in places)])}

    @property
    def words(self) -> set[str]:
        """What to look for in today's code, which may read or write a file that is not tracked."""
        paths = {mention.path for (_, mention), lost in self._missing.items() if lost}
        return paths | set(map(posixpath.basename, paths))

    def judge(self, note: NoteFile, mention: Mention, holders: dict[str, str]) -> Finding | None:
        if (note.path, mention) not in self._missing:
            return None
        lost = self._missing[note.path, mention]
        places = _places(note.path, mention)
        if not lost:
            return None if self._ignored.intersection(places) else self._never_had(mention, places)
        if lost in self._ignored:
            return None
        loss = self._losses.of_path(lost)
        why = f"moved to {loss.new_name} in {loss.commit}" if loss.new_name else f"deleted in {loss.commit}"
        if not self._surely_means(note, mention, lost, holders):
            return Finding(why)
        return Finding(why, loss, _is_unmistakable(note, mention, lost))

    def _exists(self, note: NoteFile, mention: Mention) -> bool:
        checkout = self._checkout
        places = _places(note.path, mention)
        unseen = (parent for place in places for parent in (place, *map(str, PurePosixPath(place).parents)))
        if not places or not checkout.absent.isdisjoint(unseen):
            return True
        if mention.setting == LINK:
            if mention.path.startswith("/") and checkout.ending_in(mention.path[1:]):  # a site's root may be any folder
                return True
            return any(os.path.lexists(f"{checkout.root}/{place}") or self._is_built(place) for place in places)
        if mention.folder and "/" not in mention.path and self._left_its_folder(mention):
            return False
        return bool(checkout.ending_in(mention.path)) or any(
            os.path.lexists(f"{checkout.root}/{place}") for place in places
        )

    def _left_its_folder(self, mention: Mention) -> str:
        """A file that is listed under a heading which names a folder. Other folders may still have one of that name."""
        path = posixpath.join(mention.folder, mention.path)
        return "" if self._checkout.ending_in(path) else min(self._losses.paths_ending_in(path), key=len, default="")

    def _is_built(self, path: str) -> bool:
        """Whether a link leads to a page that a site makes from a file with another ending."""
        folder, name = posixpath.split(path.removesuffix(".html"))
        return any(child.startswith(f"{name}.") for child in self._checkout.children.get(folder, ()))

    def _lost_path(self, note: str, mention: Mention) -> str:
        """The file or folder, now gone, that the mention most likely means."""
        places = _places(note, mention)
        for place in places:
            if place in self._losses.paths_ending_in(place):
                return place
        for folder in (str(folder) for place in places for folder in PurePosixPath(place).parents):
            # A file that was never tracked, such as a build's, has gone with its folder.
            if (
                "/" in folder
                and mention.path.startswith(f"{folder}/")
                and folder in self._losses.paths_ending_in(folder)
                and not self._checkout.ending_in(folder)
            ):
                return folder
        if mention.setting == LINK:
            return ""
        in_folder = self._left_its_folder(mention) if mention.folder else ""
        return in_folder or min(self._losses.paths_ending_in(mention.path), key=len, default="")

    def _surely_means(self, note: NoteFile, mention: Mention, lost: str, holders: dict[str, str]) -> bool:
        """Whether the note means this repository's own file, and not a namesake in its reader's project."""
        path = mention.path
        if mention.setting == LINK:
            return True
        set_in = posixpath.basename(mention.folder.rstrip("/"))
        if set_in not in ("", ".", self._checkout.root.name, *lost.split("/")) and set_in not in self._checkout.by_name:
            return False
        name = posixpath.basename(path)
        # Code may join a file's name to a folder of its own. A folder's name is too often a plain word to tell.
        is_convention = path.startswith(".") or ("." in name and not self._checkout.ending_in(name))
        wanted = (path, name) if is_convention else (path,)
        if any(word in holders and not is_test(holders[word]) for word in wanted):
            return False
        is_whole = lost in _places(note.path, mention) or path.startswith(f"{lost}/")
        if is_whole and "/" in path:
            return True
        if is_test(lost) and not is_test(path) and not is_whole:
            return False
        return not mention.example and mention.setting != PROSE

    def _never_had(self, mention: Mention, places: list[str]) -> Finding | None:
        for place in places:
            folder, name = posixpath.split(place)
            for near in get_close_matches(name, sorted(self._checkout.children.get(folder, ())), 1, NEAR_SPELLING):
                return Finding(f"there is no such file, but there is {posixpath.join(folder, near)}")
        folders = [folder for folder in map(posixpath.dirname, places) if folder and folder in self._checkout.children]
        if folders and "/" in mention.path and not mention.example and mention.setting != PROSE:
            return Finding(f"{folders[0]}/ has no such file")
        return None


def _is_unmistakable(note: NoteFile, mention: Mention, lost: str) -> bool:
    """Whether a mention is a link, a whole path, or a name that no other project would share."""
    path = mention.path
    if mention.setting == LINK:
        return True
    if mention.example or path.startswith("."):
        return False
    if "/" not in path:
        return mention.setting == SPAN and bool(_DISTINCT.search(path)) and is_test(lost) == is_test(path)
    if is_about_this_code(note):
        return lost in _places(note.path, mention)
    return lost == path and mention.setting == SPAN


def _places(note: str, mention: Mention) -> list[str]:
    """The paths in the workspace that a mention may spell out in full, the likeliest first."""
    folders = [str(folder) for folder in PurePosixPath(note).parents]
    if posixpath.isabs(note):  # an agent's memory names files from the root, and its links lead to other memories
        folders = [] if mention.setting == LINK else ["."]
    if mention.setting == LINK:
        folders = ["."] if mention.path.startswith("/") else folders[:1]
    elif mention.folder:
        folders.insert(0, mention.folder)
    places = (posixpath.normpath(posixpath.join(folder, mention.path.lstrip("/"))) for folder in folders)
    return [place for place in places if not place.startswith(("..", "/")) and place != "."]
