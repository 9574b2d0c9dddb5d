"""Which folders a chat of Cursor's had open. The editor has kept that in several places over time."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from hippo.agents.fields import Record, as_record, blocks, label, mapping, read_json, string
from hippo.system.errors import HippoError
from hippo.system.files import decode_unicode, fingerprint, read_bytes
from hippo.text.jsonc import as_json

_USER_FOLDERS = (".config/Cursor/User", "Library/Application Support/Cursor/User")
_DATABASE = "globalStorage/state.vscdb"


class Workspaces:
    def __init__(self, user_folder: Path, database: Path) -> None:
        self._storage = user_folder / "workspaceStorage"
        self._database = database

    def folders_of(self, chat_id: str, chat: Record | None = None) -> list[str]:
        """A chat's folders, if they are known. A blank stands for those of a workspace file that cannot be read."""
        workspace = mapping((chat or self.headers.get(chat_id, {})).get("workspaceIdentifier"))
        opened = (
            _path_of(workspace.get("configPath"))
            or _path_of(workspace.get("uri"))
            or self._opened.get(string(workspace.get("id")))
            or self._older_chats.get(chat_id, "")
        )
        return (_roots_of(opened) or [""]) if _is_workspace_file(opened) else list(filter(None, [opened]))

    @cached_property
    def has_several_roots(self) -> bool:
        named = (mapping(header.get("workspaceIdentifier")) for header in self.headers.values())
        return any(map(_is_workspace_file, self._opened.values())) or any(
            "configPath" in each or _is_workspace_file(_path_of(each.get("uri"))) for each in named
        )

    @cached_property
    def headers(self) -> dict[str, Record]:
        """Each chat's header, by its id. They are in a table of its own, or one value among the editor's settings."""
        from hippo.agents.database import open_database

        headers = _listed_chats(self._database, "composer.composerHeaders")
        with suppress(OSError), open_database(str(self._database)) as database:
            database.allow(["composerHeaders"])
            rows = map(dict, database.rows("SELECT * FROM composerHeaders"))
            headers += [{**row, **as_record(row.get("value"))} for row in rows]
        found: dict[str, Record] = {}
        for header in headers:
            found.setdefault(label(header.get("composerId") or header.get("key")), {}).update(header)
        for header in found.values():
            if not header.get("workspaceIdentifier"):
                header["workspaceIdentifier"] = {"id": header.get("workspaceId")}
        return found

    @cached_property
    def _opened(self) -> dict[str, str]:
        """By a workspace's id, its folder or its workspace file."""
        described = {file.parent.name: read_json(file) for file in self._storage.glob("*/workspace.json")}
        return {
            name: _path_of(about.get("folder") or about.get("workspace") or about.get("configuration"))
            for name, about in described.items()
        }

    @cached_property
    def _older_chats(self) -> dict[str, str]:
        """Each chat's folder or workspace file, from the database that each workspace had before Cursor 3.14."""
        return {
            label(chat.get("composerId")): opened
            for name, opened in self._opened.items()
            for chat in _listed_chats(self._storage / name / "state.vscdb", "composer.composerData")
        }


def workspaces_near(project: Path) -> Iterator[Workspaces]:
    """The workspaces of the user in whose home a project's transcripts lie."""
    for home in {project.parent.parent.parent, Path(os.path.expanduser("~"))}:
        for folder in (home / name for name in _USER_FOLDERS):
            if state := fingerprint(folder / _DATABASE):
                yield _workspaces(folder, str([state, fingerprint(folder / f"{_DATABASE}-wal")]))


@lru_cache(maxsize=2)
def _workspaces(user_folder: Path, state: str) -> Workspaces:
    """A user's workspaces, read once for all transcripts, until `state` changes."""
    return Workspaces(user_folder, user_folder / _DATABASE)


def _listed_chats(path: Path, key: str) -> list[Record]:
    """The chats listed under one key of `ItemTable`. That also holds the login token, so nothing else is read."""
    from hippo.agents.database import open_database

    with suppress(OSError), open_database(str(path)) as database:
        database.allow(["ItemTable"])
        for (value,) in database.rows("SELECT value FROM ItemTable WHERE key = ?", key):
            return blocks(as_record(value).get("allComposers") or [])
    return []


def _is_workspace_file(path: str) -> bool:
    return path.endswith((".code-workspace", "/workspace.json"))


def _roots_of(file: str) -> list[str]:
    try:
        text = decode_unicode(read_bytes(Path(file)))
    except (HippoError, ValueError):
        return []
    text = as_json(text)
    roots = (string(root.get("path")) or _path_of(root.get("uri")) for root in blocks(as_record(text).get("folders")))
    return [os.path.normpath(os.path.join(os.path.dirname(file), root)) for root in roots if root]


def _path_of(uri: object) -> str:
    """The path of a URI, which is stored as text or in parts."""
    from urllib.parse import unquote

    parts = mapping(uri)
    text = string(uri) or string(parts.get("external"))
    return string(parts.get("fsPath") or parts.get("path")) or unquote(re.sub(r"^[\w+.-]+://[^/]*", "", text))
