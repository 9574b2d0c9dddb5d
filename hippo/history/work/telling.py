"""Sessions, digests and fixes as text, for the terminal and for MCP alike."""

from __future__ import annotations

import os
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from hippo.history.reading import heading
from hippo.text.words import Styled, counted, one_line, unstyled
from hippo.times import minute

if TYPE_CHECKING:
    from hippo.agents.turn import Turn
    from hippo.history.work.calls import Call
    from hippo.history.work.digest import Digest
    from hippo.history.work.fixes import Fix
    from hippo.history.work.listing import Listed

NO_FIXES = "No earlier failure is like this one."
WIDTH = 100
_LABEL = 9
_BODY = WIDTH - _LABEL
# With these, a digest has at most 30 lines.
_PROMPTS = 4
_FILE_LINES = 4
_COMMITS = 3
_FAILING = 2
_REPLY_LINES = 4
_STEPS = 8
_CHANGED_LINES = 3


def tell_sessions(sessions: Sequence[Listed], styled: Styled = unstyled) -> str:
    lines = []
    for listed in sessions:
        session = listed.session
        place = os.path.basename(session.project) or "-"
        if session.branch:
            place += f" ({session.branch})"
        about = "  ".join([minute(session.ended), session.agent, one_line(place), counted(session.turns, "turn")])
        lines += [f"{styled(session.id, 'cyan')}  {styled(about, 'dim')}", f"    {one_line(session.title)}"]
        if listed.touches:
            verb, touches = ("edited", listed.edits) if listed.edits else ("read", listed.touches)
            where = f"{counted(len(touches), 'time')}, last at {_short(touches[0].turn, session.id)}"
            lines.append(f"    {styled(verb, 'green' if listed.edits else 'dim')} {styled(where, 'dim')}")
        for commit in listed.commits[:_COMMITS]:
            where = styled(f"at {_short(commit.turn, session.id)}", "dim")
            lines.append(f"    {styled(f'committed {commit.hash}', 'green')} {one_line(commit.subject, 72)} {where}")
    return "\n".join(lines)


def tell_digest(digest: Digest, styled: Styled = unstyled) -> str:
    session = digest.session
    commits = [one_line(f"{commit.hash[:10]} {commit.subject}", _BODY) for commit in digest.commits]
    parts = {
        "Asked": _ends([_numbered(turn, turn.text) for turn in digest.asked], _PROMPTS),
        "Changed": _files(list(digest.files)) or ["no files"],
        "Commits": _ends(commits, _COMMITS),
        "Failing": _failing(digest),
        "Ended": _ending(digest),
    }
    lines = [*heading(session, styled), styled(f"{minute(session.started)} to {minute(session.ended)}", "dim"), ""]
    for label, part in parts.items():
        for at, line in enumerate(part):
            lines.append(styled(f"{label if at == 0 else '':{_LABEL}}", "cyan") + line)
    return "\n".join([*lines, "", styled(f"Resume: {digest.resume}", "")])


def tell_fixes(fixes: Sequence[Fix], styled: Styled = unstyled) -> str:
    return "\n\n".join("\n".join(_fix(fix, styled)) for fix in fixes)


def _fix(fix: Fix, styled: Styled) -> Iterator[str]:
    failure = fix.match.failure
    about = "  ".join([one_line(os.path.basename(failure.project)) or "-", minute(failure.time)])
    yield f"{styled(failure.address, 'cyan')}  {styled(about, 'dim')}"
    yield f"    {_doing(fix.match.call, fix.names)}"
    yield f"    {styled(one_line(fix.match.line, 2 * WIDTH), 'red')}"
    if fix.remark:
        yield f"    The agent said: {one_line(fix.remark, 2 * WIDTH)}"
    if not fix.succeeded:
        yield styled(f"    It never succeeded in that session.{' What came next:' if fix.calls else ''}", "yellow")
    elif len(fix.calls) == 1:
        yield styled("    It succeeded with no edit or command in between:", "green")
    else:
        yield styled("    It succeeded after:", "green")
    steps = [call for call in fix.calls[:-1] if call.edited or call.work] + fix.calls[-1:]
    for at, call in enumerate(steps):
        if at < _STEPS - 1 or at == len(steps) - 1:
            yield from _step(call, fix, styled)
        elif at == _STEPS - 1:
            more = f"… {len(steps) - _STEPS} more, from `hippo show {shlex.quote(call.turn.address)}`"
            yield styled(f"{'':12}{more}", "dim")


def _step(call: Call, fix: Fix, styled: Styled) -> Iterator[str]:
    line = f"{styled(f':{call.turn.ordinal}'.rjust(10), 'dim')}  {_doing(call, fix.names)}"
    if call.failed:
        yield f"{line}  {styled('(failed)', 'red')}"
    elif fix.succeeded and call is fix.calls[-1]:
        yield f"{line}  {styled('(succeeded)', 'green')}"
    else:
        yield line
    if call.edited and not call.action.command:
        yield from (styled(f"{'':14}{one_line(change, WIDTH - 14)}", "dim") for change in _changed_lines(call))


def _doing(call: Call, names: dict[str, str]) -> str:
    files = ", ".join(names[path] for path in call.action.edited or call.action.read)
    if call.action.command and not (call.action.edited and "\n" in call.action.command):
        return one_line(f"$ {call.action.command}", WIDTH - 12)
    verb = "edit" if call.action.edited else call.turn.tool
    return one_line(f"{verb} {files or call.turn.text}", WIDTH - 12)


def _changed_lines(call: Call) -> list[str]:
    """An edit's text is the old lines and then the new, with nothing between. What it kept stands there twice."""
    counts = Counter(line.strip() for line in call.turn.text.splitlines())
    names = tuple(os.path.basename(path) for path in call.edited)
    changed = [line for line, count in counts.items() if count == 1 and not line.endswith(names)]
    telling = [line for line in changed if line not in ("", "true", "false") and not line.startswith(("***", "@@"))]
    return telling if len(telling) <= _CHANGED_LINES else ["…", *telling[1 - _CHANGED_LINES :]]


def _short(turn: Turn, session: str) -> str:
    return f":{turn.ordinal}" if turn.session == session else turn.address


def _numbered(turn: Turn, text: str) -> str:
    return one_line(f":{turn.ordinal} {text}", _BODY)


def _ends(lines: list[str], most: int) -> list[str]:
    """The first and the last few."""
    if len(lines) <= most + 1:
        return lines
    return [lines[0], f"… {len(lines) - most} more", *lines[1 - most :]]


def _files(paths: list[str]) -> list[str]:
    """As many as fit, the project's own first."""
    rows: list[list[str]] = []
    for at, path in enumerate(sorted(paths, key=os.path.isabs)):
        name = one_line(path if len(path) <= _BODY else f"…{path[1 - _BODY :]}", _BODY)
        if rows and len("  ".join([*rows[-1], name])) <= _BODY:
            rows[-1].append(name)
        elif len(rows) < _FILE_LINES:
            rows.append([name])
        else:
            rows.append([f"… {len(paths) - at} more"])
            break
    return ["  ".join(row) for row in rows]


def _failing(digest: Digest) -> list[str]:
    hidden = len(digest.failing) - _FAILING
    lines = [f"… {hidden} earlier"] if hidden > 0 else []
    for command, error, turn in digest.failing[-_FAILING:]:
        lines.append(one_line(f"{_short(turn, digest.session.id)} $ {command}", _BODY))
        if error:
            lines.append(f"  {one_line(error, _BODY - 2)}")
    return lines


def _ending(digest: Digest) -> list[str]:
    lines = []
    if digest.reply:
        text = one_line(f":{digest.reply.ordinal} {digest.reply.text}", _BODY * _REPLY_LINES * 2)
        lines = textwrap.wrap(text, _BODY, max_lines=_REPLY_LINES, placeholder=" …")
    last = digest.last
    if last.role == "user":
        lines.append(_numbered(last, "The last prompt got no reply."))
    elif last.role != "assistant":
        lines.append(_numbered(last, f"Stopped in the middle of work, at {last.tool or 'a tool'}: {last.text}"))
    return lines
