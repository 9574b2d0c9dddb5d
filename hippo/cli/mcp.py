import os
from pathlib import Path

from hippo.cli import environment
from hippo.cli.terminal import warn


def command() -> None:
    """Serve your notes and history to an agent as MCP tools, over stdio.

    `hippo hooks install` registers it with an agent. Any other MCP client can start it in a project.

    \b
    Example, in a client's settings:
      {"command": "hippo", "args": ["mcp"]}
    """
    from hippo.mcp.server import Tools, build_server

    # Claude Code and Cursor name the project, which need not be the folder that they start a server in.
    named = os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("WORKSPACE_FOLDER_PATHS", "").partition(",")[0]
    folder = Path(os.path.abspath(named or environment.current_folder()))
    build_server(Tools(environment.load_home, folder, warn)).run()
