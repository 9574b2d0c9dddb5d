"""The checks of `hippo doctor`. Each finding that is not in order names its fix."""

import glob
import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hippo.agents.agent import BEFORE_TOOL
from hippo.agents.table import AGENTS, TABLE, agent_named, history_of, listed, locate
from hippo.history import Backlog, configured_roots, find_sources, open_history
from hippo.hooks.install import AgentFiles, installed
from hippo.hooks.log import LOG_NAME, logged_errors
from hippo.llm.command import PROPOSER, REVIEWER, Ask
from hippo.notes.health import note_problems
from hippo.notes.init import passed_over
from hippo.notes.library import open_library
from hippo.notes.listing import token_encoding
from hippo.notes.rule_folders import holds_skills, nested_rule_folders
from hippo.redact.redactor import Redactor
from hippo.review.records import failure_notice
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.stale.survey import survey
from hippo.system.errors import HippoError, ignore_warning
from hippo.system.times import DAY
from hippo.text.words import counted

OK = "ok"
ADVICE = "advice"
FAULT = "fault"
ERROR_DAYS = 7
_START_SECONDS = 30
_INGEST = "run `hippo ingest`"


@dataclass(frozen=True)
class Finding:
    check: str
    level: str
    message: str
    fix: str = ""


def from_error(check: str, level: str, error: object, fix: str) -> Finding:
    """An error as a finding. Its fix is what follows the error's semicolon, or else `fix`."""
    message, _, step = str(error).rpartition("; ")
    return Finding(check, level, message, step) if message else Finding(check, level, step, fix)


def check_settings(home: Home) -> Iterator[Finding]:
    Redactor(home.config.redact)
    path = home.path / "config.toml"
    if home.path.exists() and not (home.path.is_dir() and os.access(home.path, os.W_OK)):
        yield Finding("settings", FAULT, f"{home.path} is not a folder that hippo can write", "set HIPPO_HOME to one")
    else:
        yield Finding("settings", OK, str(path) if path.exists() else f"the defaults, as there is no {path}")


def check_history(home: Home, default_roots: tuple[str, ...], project: str | None) -> Iterator[Finding]:
    roots = home.config.transcript_roots
    for root in roots:
        if root not in default_roots and not _is_there(root):
            yield Finding("history", ADVICE, f"{root} is not there", "correct transcript_roots in config.toml")
    unreadable: list[str] = []
    sources = find_sources(configured_roots(home, ()), unreadable.append)
    for warning in unreadable:
        yield Finding("history", FAULT, warning, "check the folder's permissions")
    if sources:
        yield Finding(
            "history", OK, f"transcript files: {len(sources):,}, in {', '.join(filter(_is_there, roots)) or project}"
        )
    else:
        fix = "if they are elsewhere, add the folder to transcript_roots in config.toml"
        yield Finding("history", ADVICE, f"no transcripts in {listed(roots, default_roots)}", fix)
    if not home.archive.exists():
        if sources:
            yield Finding("index", ADVICE, "nothing is archived yet", _INGEST)
        return
    with open_history(home, fresh=False) as history:
        if damage := history.damage():
            fix = "restore a backup, or move it aside and ingest again"
            yield Finding("index", FAULT, f"{home.archive} is damaged ({damage})", fix)
            return
        backlog = history.backlog(sources)
        yield from _check_indexes(backlog, history.turn_count)
        if project and (hint := history.adoption_hint(project)):
            yield Finding("history", ADVICE, hint, "run `hippo projects adopt`")
    if skipped := backlog.skipped:
        totals = ", ".join(f"{why} ({n:,})" for why, n in sum(skipped.values(), Counter[str]()).most_common(8))
        worst = max(skipped, key=lambda path: skipped[path].total())
        fix = "a few broken lines do no harm; for unknown records, upgrade hippo and run `hippo ingest --full`"
        yield Finding("skipped", ADVICE, f"{totals}; most in {worst}", fix)
    else:
        yield Finding("skipped", OK, "every line was understood")


def check_unread(home: Home, variables: Mapping[str, str]) -> Iterator[Finding]:
    """The histories on this machine that `transcript_roots` leaves out, or whose form hippo cannot read."""
    read = {source.path for source in find_sources(home.config.transcript_roots, ignore_warning)}
    chats = {Path(path).stem for path in read}
    for name in AGENTS:
        title = agent_named(name).title
        readable = {source.path for source in find_sources(history_of(name, variables), ignore_warning)}
        if left_out := sorted(readable - read):
            message = f"{title}: {counted(len(left_out), 'transcript file')} not read, such as {left_out[0]}"
            yield Finding("history", ADVICE, message, "to read them, add their folder to transcript_roots")
        for pattern in dict.fromkeys(locate(name, place, variables) for place in TABLE[name].unread):
            files = [Path(os.path.realpath(path)) for path in sorted(glob.glob(pattern))]
            # A chat that also has a transcript is read from that. Its id names its file or its folder.
            unread = [file for file in files if chats.isdisjoint((file.stem, file.parent.name))]
            if unread := [file for file in unread if str(file) not in readable]:
                message = f"{title}: {counted(len(unread), 'file')} of chats not read, such as {unread[0]}"
                yield Finding("history", ADVICE, message, "keep these files, as the archive has no copy of them")


def _is_there(root: str) -> bool:
    pattern = os.path.expanduser(root)
    return os.path.exists(pattern) or any(glob.iglob(pattern, recursive=True, include_hidden=True))


def _check_indexes(backlog: Backlog, turns: int) -> Iterator[Finding]:
    behind = []
    if backlog.unread_files:
        behind.append(f"files with unread turns: {backlog.unread_files:,}")
    if backlog.words_behind:
        behind.append("the word index is missing or behind the archive")
    if backlog.without_vectors:
        behind.append(f"turns that may have no vector yet: {backlog.without_vectors:,}")
    yield from (Finding("index", ADVICE, message, _INGEST) for message in behind)
    if not behind:
        yield Finding("index", OK, f"up to date; turns: {turns:,}")


def check_encoder(home: Home) -> Iterator[Finding]:
    if not home.models.encoder_name:
        yield Finding("encoder", OK, "switched off in config.toml, so words alone rank")
    elif encoder := home.models.encoder:
        dimensions = len(encoder.encode("a check").sentence)
        yield Finding("encoder", OK, f"{home.models.encoder_name} ({dimensions} dimensions)")
    else:
        fix = 'run this again when online, or set encoder in config.toml to a folder with the model (or "" for none)'
        yield Finding("encoder", FAULT, home.models.encoder_problem, fix)


def check_counter(home: Home, workspace: Workspace | None) -> Iterator[Finding]:
    if workspace and home.models.encoding_name and (encoding := token_encoding(workspace)):
        home.models.use_encoding(encoding)
    if home.models.encoding or not home.models.encoding_name:
        yield Finding("tokens", OK, f"counted by {home.models.counter_label}")
    else:
        message = f"{home.models.encoding_problem}, so an estimate that errs high is used"
        yield Finding("tokens", ADVICE, message, 'run this again when online, or set token_encoding = "gpt2"')


def in_use(files: AgentFiles) -> bool:
    """Whether an agent has a folder or a history on this machine."""
    return files.folder.is_dir() or any(map(_is_there, files.history))


def check_hooks(agents: list[AgentFiles]) -> Iterator[Finding]:
    present = list(filter(in_use, agents))
    if not present:
        fix = f"run `hippo setup --agent NAME`, with one of {', '.join(files.agent.name for files in agents)}"
        yield Finding("hooks", ADVICE, "no agent is set up here", fix)
    for files in present:
        try:
            yield _check_agent(files)
        except (HippoError, OSError) as error:
            message = str(error).partition("; nothing was changed")[0]
            yield Finding("hooks", FAULT, message, "correct the file, or restore its backup")


def _check_agent(files: AgentFiles) -> Finding:
    name = files.agent.name
    found = installed(files)
    fix = f"run `hippo hooks install --agent {name}`"
    missing = [event for event in files.agent.events if event not in found.events]
    if not found.server:
        missing.append("the MCP server")
    if found.asks:
        missing.append("permission for the read-only tools")
    if not found.programs:
        return Finding("hooks", ADVICE, f"{name}: not installed", f"run `hippo setup --agent {name}`")
    for program in sorted(found.programs):
        if trouble := _trouble_starting(program):
            return Finding("hooks", FAULT, f"{name}: its settings run {program[0]}, which {trouble}", fix)
    if found.unsafe:
        message = f"{name}: its hooks are of an old, unsafe form, which can disturb its prompts and tool calls"
        if BEFORE_TOOL not in found.events:
            message += ", and lets no rule stop a command"
        return Finding("hooks", ADVICE, message, fix)
    if found.switched_off:
        return Finding("hooks", ADVICE, f"{name}: all hooks are switched off", f"remove {found.switched_off}")
    if found.denied:
        message = f"{name}: the rule {found.denied} keeps hippo's tools from it"
        return Finding("hooks", ADVICE, message, f"remove that rule from {files.hooks}, unless you meant it")
    if missing:
        cost = "; until then, a rule that guards a command is only a standing one" if BEFORE_TOOL in missing else ""
        return Finding("hooks", ADVICE, f"{name}: installed without {', '.join(missing)}", fix + cost)
    if found.skipped == [BEFORE_TOOL]:  # if none runs yet, the last line tells what to do
        return Finding("hooks", ADVICE, f"{name}: {', '.join(found.skipped)} does not run yet", files.agent.last_step)
    return Finding("hooks", OK, f"{name}: installed. {files.agent.last_step}".removesuffix(". "))


@cache
def _trouble_starting(program: tuple[str, ...]) -> str:
    """Why an installed entry's hippo does not run, or nothing. The hooks keep silent about it, so only this tells."""
    if not (path := shutil.which(os.path.expanduser(program[0]))):
        return "is not there"
    command = [path, *program[1:], "hook", "--help"]
    try:
        # Not from the current folder, where `python -m` would run a checkout's own package of that name.
        subprocess.run(command, cwd="/", input=b"", capture_output=True, timeout=_START_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return "does not start hippo"
    return ""


def check_hook_log(home: Home, now: int) -> Iterator[Finding]:
    if home.path.is_dir() and (errors := logged_errors(home.path, now - ERROR_DAYS * DAY)):
        message = f"errors in the last {ERROR_DAYS} days: {len(errors):,}; the latest: {errors[-1]}"
        yield Finding("hooks", ADVICE, message, f"mend the cause, then delete {home.path / LOG_NAME}")


def check_notes(home: Home, workspace: Workspace, now: int) -> Iterator[Finding]:
    with open_library(home, workspace, cached=False) as library:
        findings = [from_error("notes", FAULT, problem, "correct that file") for problem in library.problems]
        findings += [
            Finding("notes", ADVICE, f"{note.path}: {what}", fix) for note, what, fix in note_problems(library, now)
        ]
    read = [workspace.path_of(name) for name in workspace.notes_dir]
    for folder in nested_rule_folders(workspace.root):
        if workspace.path_of(folder) not in read:
            kind = "skills" if holds_skills(folder) else "rules"
            findings.append(Finding("notes", ADVICE, f"the {kind} in {folder} are not served", "add it to notes_dir"))
    if unread := passed_over(library.workspace):
        fix = "convert them to Markdown, MDX or reStructuredText, or name them in notes_exclude"
        findings.append(Finding("notes", ADVICE, f"passed over {unread}", fix))
    if not library.notes:
        fix = "add one with `hippo remember`, or correct notes_dir in .hippo/hippo.toml"
        findings.append(Finding("notes", ADVICE, f"no notes in {', '.join(workspace.notes_dir)}", fix))
    yield from findings or [Finding("notes", OK, f"{len(library.notes):,} in {workspace.root}, all in order")]
    if stale := survey(home._replace(warn=ignore_warning), library.workspace, keep=False).claims:
        message = f"{counted(len(stale), 'stale claim')}, naming what the code no longer has"
        yield Finding("notes", ADVICE, message, "`hippo stale` lists them, and says how to correct them")
    if notice := failure_notice(workspace):
        yield Finding("dreaming", ADVICE, notice, "mend the cause, and run `hippo dream` again")


def check_model(home: Home, ask: Ask) -> Iterator[Finding]:
    """One tiny call for each command that is set."""
    commands = {PROPOSER: home.config.model_command, REVIEWER: home.config.reviewer_command_override}
    for role, command in commands.items():
        if command or role == PROPOSER:
            try:
                ask(role, "This is a check that you can be reached.", "Reply with the one word: ready")
                yield Finding("model", OK, f"the {role} ({command[0]}) replies")
            except HippoError as error:
                yield from_error("model", FAULT, error, "check model_command in config.toml")
