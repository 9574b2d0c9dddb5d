"""The MCP server: the tools' names, arguments and descriptions."""

import threading
from collections.abc import Callable
from typing import Annotated, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from hippo import __version__
from hippo.agents.table import AGENTS
from hippo.agents.turn import ROLES
from hippo.errors import HippoError
from hippo.history import FILTER_HELP, Work, read_filters
from hippo.history.reading import AROUND, LAST_PAGE
from hippo.hooks.install import SERVER
from hippo.hooks.quoting import wrap
from hippo.mcp.tools import MAX_AROUND, MAX_FIXES, MAX_HITS, Tools
from hippo.text.words import one_line
from hippo.times import now

INSTRUCTIONS = (
    "hippo is this project's memory. `context` and `search` find its notes and rules. `recall` searches past "
    "agent sessions for earlier decisions, errors and fixes, and `show` reads around a hit. `remember` saves "
    "a lasting fact as a note. `sessions` lists sessions by day, file, branch or commit, and `fix` shows what got past "
    "an error before."
)
Repo = Annotated[str | None, Field(description="In a knowledge base for several repos, the one whose rules count.")]
Agent = Annotated[Literal[*AGENTS] | None, Field(description=FILTER_HELP["agent"])]  # type: ignore[valid-type]
Role = Annotated[Literal[*ROLES] | None, Field(description=FILTER_HELP["role"])]  # type: ignore[valid-type]
Since = Annotated[str | None, Field(description=FILTER_HELP["since"])]
Until = Annotated[str | None, Field(description=FILTER_HELP["until"])]
Session = Annotated[str | None, Field(description=FILTER_HELP["session"])]
AllProjects = Annotated[bool, Field(description="Search other projects' sessions too.")]


def build_server(tools: Tools) -> MCPServer:
    server = MCPServer(SERVER, instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    # Text only: a client that prefers structured content would show it without the tag.
    reads = server.tool(
        annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False), structured_output=False
    )
    adds = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
    one_at_a_time = threading.Lock()  # the SDK gives each call a thread, and the loaded models are shared

    def answer(work: Callable[[], str]) -> str:
        try:
            with one_at_a_time:
                return wrap(work())
        except (HippoError, OSError) as error:
            raise ToolError(one_line(str(error), 600)) from None

    @reads
    def context(
        task: Annotated[str | None, Field(description="What you are about to do, in a sentence.")] = None,
        paths: Annotated[list[str] | str | None, Field(description="Files that you will read or change.")] = None,
        repo: Repo = None,
        budget: Annotated[int | None, Field(ge=0, description="The most tokens to return.")] = None,
    ) -> str:
        """The project's notes for a task, and its rules for some files. With neither, the standing rules."""
        return answer(lambda: tools.context(task, _listed(paths), repo, budget))

    @reads
    def search(query: Annotated[str, Field(description="Words from a note, or its topic.")], repo: Repo = None) -> str:
        """The 10 best of the project's notes for a query, with the paths to read them at."""
        return answer(lambda: tools.search(query, repo))

    @reads
    def recall(
        query: Annotated[str, Field(description="Exact words, such as an error message, or what it was about.")],
        limit: Annotated[int, Field(ge=1, description=f"How many hits; at most {MAX_HITS}.")] = 10,
        all_projects: AllProjects = False,
        agent: Agent = None,
        role: Role = None,
        since: Since = None,
        until: Until = None,
        session: Session = None,
    ) -> str:
        """Find where something was said or done in this project's past sessions. Each hit has an address for `show`."""

        def work() -> str:
            filters = read_filters(now(), agent=agent, role=role, since=since, until=until, session=session)
            return tools.recall(query, limit, all_projects, filters)

        return answer(work)

    @reads
    def show(
        address: Annotated[str, Field(description="SESSION:ORDINAL for a turn, or SESSION for a page of turns.")],
        around: Annotated[int, Field(ge=0, description=f"Turns on each side; at most {MAX_AROUND}.")] = AROUND,
        page: Annotated[int, Field(description="Which page of a session; -1 is the last.")] = 1,
        last: Annotated[bool, Field(description="The session's last turns.")] = False,
        digest: Annotated[bool, Field(description="The whole session in brief: where it left off.")] = False,
    ) -> str:
        """Read a turn of a past session with its neighbours, or a digest of the session."""
        if digest:
            return answer(lambda: tools.digest(address))
        return answer(lambda: tools.show(address, around, LAST_PAGE if last else page))

    @reads
    def sessions(
        since: Since = None,
        until: Until = None,
        file: Annotated[str | None, Field(description=FILTER_HELP["file"])] = None,
        branch: Annotated[str | None, Field(description=FILTER_HELP["branch"])] = None,
        commit: Annotated[str | None, Field(description=FILTER_HELP["commit"])] = None,
        agent: Agent = None,
        limit: Annotated[int, Field(ge=1, description=f"How many sessions; at most {MAX_HITS}.")] = 10,
        all_projects: AllProjects = False,
    ) -> str:
        """List this project's past sessions, the latest first: of some days, or behind a file, branch or commit."""

        def work() -> str:
            filters = read_filters(now(), agent=agent, since=since, until=until)
            return tools.sessions(Work(file, branch, commit), limit, all_projects, filters)

        return answer(work)

    @reads
    def fix(
        error: Annotated[str, Field(description="The error, or a failed command's whole output.")],
        limit: Annotated[int, Field(ge=1, description=f"How many earlier failures; at most {MAX_FIXES}.")] = 3,
        all_projects: AllProjects = False,
    ) -> str:
        """Find earlier failures like an error, with the edits and commands that got past them."""
        return answer(lambda: tools.fix(error, limit, all_projects))

    @server.tool(annotations=adds, structured_output=False)
    def remember(
        text: Annotated[str, Field(description="One lasting fact or rule, with its reason, in Markdown.")],
        title: str | None = None,
        scope: Annotated[
            list[str] | str | None, Field(description="Globs that make it a rule for those files; ** for all.")
        ] = None,
        repo: Repo = None,
        force: Annotated[bool, Field(description="Add it although a note says much the same.")] = False,
    ) -> str:
        """Add a note to the project's notes, for later sessions. Names a near duplicate instead of making one."""
        return answer(lambda: tools.remember(text, title or "", _listed(scope), repo or "", force))

    return server


def _listed(value: list[str] | str | None) -> list[str]:
    return [value] if isinstance(value, str) and value else list(value or [])
