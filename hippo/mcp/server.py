"""The MCP server: which tools it offers, and how their answers and failures reach the agent."""

import threading
from collections.abc import Callable
from functools import wraps

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from hippo import __version__
from hippo.errors import HippoError
from hippo.hooks.install import SERVER
from hippo.hooks.quoting import wrap
from hippo.mcp.tools import Tools
from hippo.text.words import one_line

INSTRUCTIONS = (
    "hippo is this project's memory. `context` and `search` find its notes and rules. `recall` searches past "
    "agent sessions for earlier decisions, errors and fixes, and `show` reads around a hit. `remember` saves "
    "a lasting fact as a note. `sessions` lists sessions by day, file, branch or commit, and `fix` shows what got past "
    "an error before."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_ONE_AT_A_TIME = threading.Lock()  # the SDK gives each call a thread, and the loaded models are shared


def build_server(tools: Tools) -> MCPServer:
    server = MCPServer(SERVER, instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    for tool in (tools.context, tools.search, tools.recall, tools.show, tools.sessions, tools.fix):
        _offer(server, tool, _READS)
    _offer(server, tools.remember, _ADDS)
    return server


def _offer(server: MCPServer, tool: Callable[..., str], annotations: ToolAnnotations) -> None:
    @wraps(tool)
    def answer(**arguments: object) -> str:
        try:
            with _ONE_AT_A_TIME:
                return wrap(tool(**arguments))
        except (HippoError, OSError) as error:
            raise ToolError(one_line(str(error), 600)) from None

    # Text only: a client that prefers structured content would show it without the tag.
    server.add_tool(answer, annotations=annotations, structured_output=False)
