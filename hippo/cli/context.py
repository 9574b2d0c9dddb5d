import os
from pathlib import Path
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Explain, Json, Option, Repo, Words
from hippo.cli.terminal import say, say_json, styled, tell, warn
from hippo.context.audience import Audience
from hippo.context.block import Request, build_context
from hippo.context.claude_memory import memory_folders
from hippo.context.ranked import FLOORS, Pointer, Ranked, Unasked
from hippo.context.relative_paths import relative_path
from hippo.notes.library import Library, open_library
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError


def command(
    task: Annotated[str | None, Option(metavar="T", help="What the agent is asked to do.")] = None,
    path: Annotated[list[str] | None, Option(metavar="P", help="A file being touched. Takes several.")] = None,
    more_paths: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    repo: Repo = None,
    budget: Annotated[int | None, Option(min=0, metavar="TOKENS", help="By default the workspace's.")] = None,
    words: Words = False,
    explain: Explain = False,
    as_json: Json = False,
) -> None:
    """Print the notes and rules that an agent should have.

    With neither a task nor a path, the standing rules.

    \b
    Examples:
      hippo context --task "uploads time out behind the proxy"
      hippo context --path src/api/upload.py src/api/auth.py --explain
    """
    from hippo.review.records import failure_notice

    if more_paths and not path:
        raise HippoError(f'{more_paths[0]!r} follows no option; write --task "..." in quotes, or --path FILE')
    home, workspace = environment.load_home(warn), environment.require_workspace(warn)
    named = [*(path or []), *(more_paths or [])]
    paths = [relative_path(name, workspace, environment.current_folder()) for name in named]
    audience = Audience.of(home, workspace, repo)
    notices = [notice] if (notice := failure_notice(workspace)) else []
    with open_library(home, workspace, memory=memory_to_serve(home, workspace)) as library:
        block = build_context(library, Request(task, paths, audience, budget, notices=notices, words=words))
        pointers = _pointers_of_hook(home, library, task, words=words) if explain and task else []
    if as_json:
        explained = {
            "explain": [ranked.explained() for ranked in block.ranking],
            "pointers": [pointer.summary() for pointer in pointers],
        }
        say_json(block.summary() | (explained if explain else {}))
        return
    if block.text:
        say(block.text)
    if not (block.served or explain):
        tell(block.why_none(task is not None, bool(paths)))
    if explain:
        say(f"\n---\n{block.tokens} of {workspace.budget_tokens if budget is None else budget} tokens")
        print_explanation(block.ranking)
        for pointer in pointers:
            print(f"The prompt hook would give a pointer to {styled(pointer.place, 'cyan')}: {pointer.score:.3f}")


def _pointers_of_hook(home: Home, library: Library, prompt: str, *, words: bool) -> list[Pointer]:
    """The pointers that a conversation would get, if the task were its first prompt."""
    unasked = Unasked(FLOORS[library.workspace.prompt_hook])
    request = Request(prompt, audience=Audience.of_hook(home, library, None), unasked=unasked, words=words)
    return build_context(library, request).pointers


def memory_to_serve(home: Home, workspace: Workspace) -> list[Path]:
    """The folders of Claude Code's memory, unless it is Claude Code that runs this command."""
    return [] if os.environ.get("CLAUDECODE") else memory_folders(home, workspace)


def print_explanation(ranking: list[Ranked]) -> None:
    for place, ranked in enumerate(ranking, 1):
        fate = styled(f"{ranked.fate:<16}", "green" if ranked.fate == "served" else "dim")
        print(f"{place:>3} {fate} {ranked.score:.3f} {styled(ranked.label(), 'cyan')}: {styled(ranked.why)}")
