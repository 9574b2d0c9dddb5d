"""Recognising an agent's calls to hippo itself. Their output only repeats notes and turns, so searches leave it out."""

import re
import shlex
from functools import lru_cache
from typing import NamedTuple

from hippo import COMMANDS
from hippo.agents.shell import LAUNCHER, simple_commands

# `hippo` where a shell would run it: after a separator, assignments or a launcher, and perhaps with a path.
_RUNS_HIPPO = (
    r"""(?:^|[;&|(`\n]|\s-l?c\s{1,4}["']?)\s{0,20}"""
    rf"(?:(?:{LAUNCHER}|command|xargs|do|then|else|if|[!{{]"
    r"""|timeout\s\D\S{0,8}|--(?:from|project|directory)\s\S{1,200}|--?[a-z-]{1,20})\s{1,4}){0,8}"""
    r"""(?:["'][^"'\n]{0,200}/|\S{0,200}/)?hippo["']?\s{1,4}"""
    rf"({'|'.join(COMMANDS)})\b"
)
_OWN_TOOL = (
    r"(?i)(?:^|[_-])hippo(?:__|[./]|(?:[\w-]{0,30}[_./]|-)(?:context|search|recall|show|remember|fix|sessions)$)"
)
# These print nothing that is worth finding again.
_QUIET = "cd pushd popd export set source . echo printf true : sleep for which".split()


class HippoUse(NamedTuple):
    """How a call uses hippo."""

    call: bool = False  # leave the call out of search results
    output: bool = False  # leave its output out of search results
    forgets: bool = False  # it runs `hippo forget`, so call and output hold words that must not be stored


@lru_cache(maxsize=1024)
def use_by_tool(tool: str) -> HippoUse:
    """How a call uses hippo, going by its tool's name: it may be one of hippo's MCP tools."""
    return HippoUse(call=True, output=True) if re.search(_OWN_TOOL, tool) else HippoUse()


def use_by_script(script: str) -> HippoUse:
    """How a shell script uses hippo."""
    verbs = set(re.findall(_RUNS_HIPPO, script[:20_000])) if "hippo" in script else set()
    if not verbs:
        return HippoUse()
    alone = all(map(_prints_only_hippo, _pipelines(script)))
    # A script that runs other commands too stays searchable, unless it holds a query, whose best match it would be.
    has_query = bool(verbs & {"recall", "fix", "search", "forget"})
    return HippoUse(call=alone or has_query, output=alone, forgets="forget" in verbs)


def _pipelines(script: str) -> list[list[list[str]]]:
    pipelines: list[list[list[str]]] = []
    for command in simple_commands(script):
        if command.piped and pipelines:
            pipelines[-1].append(command.words)
        else:
            pipelines.append([command.words])
    return pipelines


def _prints_only_hippo(pipeline: list[list[str]]) -> bool:
    program = pipeline[0][0]
    if len(pipeline) == 1 and (not program or program in _QUIET):
        return True
    return any(re.match(_RUNS_HIPPO, shlex.join(words)) for words in pipeline)
