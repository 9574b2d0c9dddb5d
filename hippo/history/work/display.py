"""Sessions, digests and fixes as text, for the terminal and for MCP alike."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from hippo.history.sessions import heading
from hippo.system.times import minute
from hippo.text.words import Styled, counted, one_line, unstyled

if TYPE_CHECKING:
    from hippo.agents.turn import Turn
    from hippo.history.sessions import Listed
    from hippo.history.work.calls import Call
    from hippo.history.work.digest import Digest
    from hippo.history.work.fixes import Fix
    from hippo.history.work.squashes import CommitMatch

NO_FIXES = "No earlier failure is like this one."
WIDTH = 100
_LABEL = 9
_BODY = WIDTH - _LABEL
# These limits keep a digest to at most 30 lines.
_PROMPTS = 4
_FILE_LINES = 4
_COMMITS = 3
_FAILING = 2
_REPLY_LINES = 4
_SHORT_PROMPT = 25
_STEPS = 6
_CHANGED_LINES = 3
_EDIT_LINES = 400
_MARKUP = re.compile(r"\*\*|```\w*|^#+ ", re.MULTILINE)


def format_sessions(sessions: Sequence[Listed], styled: Styled = unstyled) -> str:
    lines = []
    for listed in sessions:
        session = listed.session
        place = os.path.basename(session.project) or "-"
        if session.branch:
            place += f" ({session.branch})"
        about = "  ".join([minute(session.ended), session.agent, one_line(place), counted(session.turns, "turn")])
        lines += [f"{styled(session.id, 'cyan')}  {styled(about, 'dim')}", f"    {one_line(session.title)}"]
        if listed.touches and listed.touches[0].line:
            touch = listed.touches[0]
            lines.append(f"    {styled(f'wrote line {touch.line}', 'green')} at {styled(touch.turn.address, 'cyan')}")
        elif listed.touches:
            verb, touches = ("edited", listed.edits) if listed.edits else ("read", listed.touches)
            where = f"{counted(len(touches), 'time')}, last at {_short(touches[0].turn, session.id)}"
            lines.append(f"    {styled(verb, 'green' if listed.edits else 'dim')} {styled(where, 'dim')}")
        for deed, detail, turn in _ties(listed.commit) if listed.commit else ():
            where = styled(f"at {_short(turn, session.id)}", "dim")
            lines.append(" ".join(filter(None, [f"    {styled(deed, 'green')}", detail, where])))
    return "\n".join(lines)


def _ties(match: CommitMatch) -> Iterator[tuple[str, str, Turn]]:
    """What a conversation did towards a commit, and where."""
    if match.pull:
        yield f"opened pull request #{match.pull[0]}", "", match.pull[1]
    for commit in match.made[:_COMMITS]:
        how = " (same subject)" if match.strength and match.by == "subject" else ""
        yield f"committed {commit.hash}".rstrip(), one_line(commit.subject, 72) + how, commit.turn
    if match.edit:
        yield f"wrote {match.lines:,} of its {counted(match.of_lines, 'new line')},", "most", match.edit


def format_digest(digest: Digest, styled: Styled = unstyled) -> str:
    session = digest.session
    commits = [one_line(f"{commit.hash[:10]} {commit.subject}", _BODY) for commit in digest.commits]
    parts = {
        "Asked": _asked(digest.asked),
        "Changed": _files(list(digest.files)) or ["no files"],
        "Commits": _latest(commits, _COMMITS),
        "Failing": _failing(digest),
        "Ended": _ending(digest),
    }
    lines = [*heading(session, styled), styled(f"{minute(session.started)} to {minute(session.ended)}", "dim"), ""]
    for label, part in parts.items():
        for at, line in enumerate(part):
            lines.append(styled(f"{label if at == 0 else '':{_LABEL}}", "cyan") + line)
    return "\n".join([*lines, "", styled(f"Resume: {digest.resume}", "")])


def format_fixes(fixes: Sequence[Fix], styled: Styled = unstyled) -> str:
    return "\n\n".join("\n".join(_fix(fix, styled)) for fix in fixes)


def _fix(fix: Fix, styled: Styled) -> Iterator[str]:
    failure = fix.match.failure
    about = "  ".join([one_line(os.path.basename(failure.project)) or "-", minute(failure.time)])
    yield f"{styled(failure.address, 'cyan')}  {styled(about, 'dim')}"
    yield f"    {_doing(fix.match.call, fix.names) if fix.match.call else 'The person pasted:'}"
    yield f"    {styled(one_line(fix.match.line, 2 * WIDTH), 'red')}"
    if fix.remark:
        yield f"    The agent said: {one_line(fix.remark, 2 * WIDTH)}"
    if not fix.match.call:
        yield styled(f"    Whether it was cured is not known.{' What came next:' if fix.calls else ''}", "yellow")
    elif not fix.succeeded:
        yield styled(f"    It never succeeded in that session.{' What came next:' if fix.calls else ''}", "yellow")
    elif len(fix.calls) == 1:
        yield styled("    It succeeded on the next try:", "green")
    else:
        yield styled("    It succeeded after:", "green")
    steps = [call for call in fix.calls[:-1] if call.edited or call.work]
    # Where not all fit, edits to the file that the error names come first.
    ranked = sorted(steps, key=lambda call: not any(os.path.basename(path) in fix.match.line for path in call.edited))
    for call in (call for call in steps if call in ranked[:_STEPS]):
        yield from _step(call, fix, styled)
    if len(steps) > _STEPS:
        yield styled(f"{'':12}… and {len(steps) - _STEPS} more, which `show` has", "dim")
    for call in fix.calls[-1:]:
        yield from _step(call, fix, styled)
    for who, turn in (("The agent ended", fix.reply), ("The person then said", fix.next_prompt)):
        if turn:
            yield f"    {who}, at :{turn.ordinal}: {one_line(_MARKUP.sub('', turn.text), 3 * WIDTH)}"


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
        return one_line(f"$ {call.command}", WIDTH - 12)
    verb = "edit" if call.action.edited else call.turn.tool
    return one_line(f"{verb} {files or call.turn.text}", WIDTH - 12)


def _changed_lines(call: Call) -> list[str]:
    names = tuple(os.path.basename(path) for path in call.edited)
    lines = [line.strip() for line in call.turn.text.splitlines()[:_EDIT_LINES]]
    lines = [line for line in lines if line not in ("", "true", "false") and not line.endswith(names)]
    if call.turn.text.startswith("***"):
        changed = [line for line in lines if line.startswith(("+", "-"))]
    else:
        changed = _difference(lines)
    changed = [line for line in changed if any(map(str.isalnum, line))]
    return changed if len(changed) <= _CHANGED_LINES else [*changed[:_CHANGED_LINES], "…"]


def _difference(lines: list[str]) -> list[str]:
    """An edit's removed and added lines. Its text is the old lines and then the new, split where lines repeat."""
    from hippo.history.work.edits import start_of_new_text

    cut = start_of_new_text(lines)
    old = lines[:cut]
    new = lines[cut:]
    if not cut:
        return [line for line in lines if lines.count(line) == 1]
    added = [f"+ {line}" for line in new if line not in old]
    removed = [f"- {line}" for line in old if line not in new]
    return removed[: max(1, _CHANGED_LINES - len(added))] + added


def _short(turn: Turn, session: str) -> str:
    return f":{turn.ordinal}" if turn.session == session else turn.address


def _numbered(turn: Turn, text: str) -> str:
    return one_line(f":{turn.ordinal} {text}", _BODY)


def _asked(prompts: list[Turn]) -> list[str]:
    """Lines for the first prompt and the last few. A short one, such as "go on", gives way to one that says more."""
    if len(prompts) <= _PROMPTS + 1:
        return [_numbered(turn, turn.text) for turn in prompts]
    first, *between, last = prompts
    telling = [turn for turn in between if len(turn.text) >= _SHORT_PROMPT] or between
    lines = [_numbered(turn, turn.text) for turn in (first, *telling[2 - _PROMPTS :], last)]
    return [lines[0], f"… {len(prompts) - len(lines)} more", *lines[1:]]


def _latest(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most + 1 else [f"… {len(lines) - most} earlier", *lines[-most:]]


def _files(paths: list[str]) -> list[str]:
    """Lines with as many paths as fit, the project's own first."""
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
        text = one_line(f":{digest.reply.ordinal} {_MARKUP.sub('', digest.reply.text)}", _BODY * _REPLY_LINES * 2)
        lines = textwrap.wrap(text, _BODY, max_lines=_REPLY_LINES, placeholder=" …", break_on_hyphens=False)
    last = digest.last
    if last.role == "user":
        lines.append(_numbered(last, "The last prompt got no reply."))
    elif last.role != "assistant":
        lines.append(_numbered(last, f"Stopped in the middle of work, at {last.tool or 'a tool'}: {last.text}"))
    return lines
