"""What a call tells of the agent that makes it: which program it is, and where it is working now."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.resolve import ListRoots, Resolve
from mcp.types import ListRootsResult

from hippo.agents.claude_names import MCP_CLIENT
from hippo.system.projects import main_checkout, top_of_checkout


@dataclass(frozen=True)
class Caller:
    is_claude_code: bool
    root: str  # the folder that it says it works in, or ""

    def folder(self, start: Path) -> Path:
        """The folder that the server started in, or its counterpart in the worktree that the agent has moved to."""
        start_top = top_of_checkout(os.path.realpath(start))
        top = self.root and top_of_checkout(os.path.realpath(self.root))
        if not (start_top and top) or top == start_top or main_checkout(top) != main_checkout(start_top):
            return start
        counterpart = Path(top, os.path.relpath(os.path.realpath(start), start_top))
        return counterpart if counterpart.is_dir() else Path(top)


def _is_claude_code(context: Context) -> bool:
    client = context.session.client_params
    return bool(client and client.client_info.name == MCP_CLIENT)


def _roots(context: Context) -> ListRoots | ListRootsResult:
    """Ask Claude Code for its roots. It keeps its servers running when it enters a worktree, and only these change."""
    able = context.client_capabilities
    return ListRoots() if _is_claude_code(context) and able and able.roots is not None else ListRootsResult(roots=[])


def _caller(context: Context, listed: Annotated[ListRootsResult, Resolve(_roots)]) -> Caller:
    return Caller(_is_claude_code(context), unquote(listed.roots[0].uri.path or "") if listed.roots else "")


Calling = Annotated[Caller, Resolve(_caller)]  # a tool's parameter that the SDK fills in, and the model never sees
