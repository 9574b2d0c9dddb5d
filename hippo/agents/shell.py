"""Reading a shell script without running it: its commands, which waits for which, and the files that they name."""

import os
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from hippo.system.light import late_pattern

_READERS = ("cat", "sed", "head", "tail", "nl", "less", "more", "bat", "awk", "grep", "rg", "tee")
_SHELLS = ("sh", "bash", "zsh", "dash")
_WRITES = (">", ">>", ">|", "&>", "&>>")
_REDIRECTS = ("<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">|", ">&", ">")
_OPENERS = {"(": (")",), "{": ("}",), "if": ("fi",), "do": ("done",)}
_CLOSERS = (")", "}", "then", "elif", "else", "fi", "done", "esac")
_WORD_ENDS = " \t\r\n;&|()<>"
_PLAIN = late_pattern(r"""[^ \t\r\n;&|()<>'"`$\\]*""")
_IN_QUOTES = late_pattern(r'[^"`$\\]*')
_MAX_SCRIPT_CHARS = 100_000
_MAX_COMMANDS = 2000
_MAX_DEPTH = 20  # of subshells, groups and substitutions
_REREADING_DEPTH = 4  # what a script in a string adds to that, as its text is read once more
_MAX_LAUNCHER_WORDS = 30
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_NEVER = -1  # what is known after a command that cannot succeed: everything
# Patterns for the one to three words that can stand before a command's own program.
ENVIRONMENT = r"env|\w{1,60}=\S{0,300}"
LAUNCHER = (
    rf"{ENVIRONMENT}|time|timeout(?:\s\d\S{{0,8}})?|exec|nice|nohup|sudo|npx|uvx"
    r"|(?:uv|uv\stool|pipx|pipenv|poetry)\srun|bundle\sexec|\S{0,200}python[\d.]{0,5}\s-m"
)
_ANY_LAUNCHER = rf"{LAUNCHER}|xargs|stdbuf|bunx|command(?!\s-[vV])|(?:npm|pnpm|yarn|mise)\sexec|(?:ba|z|da)?sh(?!\s-)"


class Command(NamedTuple):
    words: list[str]  # never empty
    redirected: list[tuple[str, bool]]  # each file, and whether it is written
    piped: bool  # it reads the output of the command before it
    subshell: tuple[int, ...] = ()  # a number for each subshell that it runs in, the outermost first
    assigned: tuple[str, ...] = ()  # the `NAME=value` words before it
    given: int = 0  # the commands that have succeeded if it runs: bit N stands for the script's command N
    decides: bool = False  # it has succeeded if the script has
    is_optional: bool = False  # the script expects it to fail at times, may skip it, or does not wait for it


def simple_commands(script: str) -> list[Command]:
    """A script's commands in the order that they run, with those in `sh -c` and `$(...)`. The list is shared."""
    return _commands(script[:_MAX_SCRIPT_CHARS])


def without_launchers(words: list[str], launcher: str = LAUNCHER) -> list[str]:
    """A command from its own program on: `timeout 5 uv run pytest -q` gives `pytest -q`."""
    while length := _launcher_length(words, launcher):
        words = words[length:]
    return words


def readings(words: list[str]) -> Iterator[list[str]]:
    """A command as written, and as it reads without each launcher, its program's folder and git's own options.

    Nothing tells whether a launcher's option takes a value, so both readings are given.
    """
    starts = {0}
    for at, word in enumerate(words[:_MAX_LAUNCHER_WORDS]):
        if at not in starts:
            continue
        if at and (word.startswith("-") or word[:1].isdigit()):
            starts |= {at + 1, at + 2} if word.startswith("-") and word != "--" and "=" not in word else {at + 1}
            continue
        rest = words[at:]
        yield rest
        if "/" in word and "=" not in word:
            yield (rest := [os.path.basename(word), *rest[1:]])
        if length := _launcher_length(rest, _ANY_LAUNCHER):
            starts.add(at + length)
        elif rest[0] == "git":
            verb = 1
            while verb < len(rest) and rest[verb].startswith("-"):
                verb += 2 if rest[verb] in _GIT_OPTIONS_WITH_VALUE else 1
            if 1 < verb < len(rest):
                yield ["git", *rest[verb:]]


def _launcher_length(words: list[str], launcher: str) -> int:
    start = "".join("_".join(word[:200].split()) + " " for word in words[:3])  # so that spaces count the words
    found = re.match(f"(?:{launcher}) ", start)
    return found[0].count(" ") if found else 0


@lru_cache(maxsize=1024)
def _commands(script: str) -> list[Command]:
    """A script's commands. They are cached, as a session runs the same scripts many times."""
    parser = _Parser(script, [], count())
    known = parser.sequence(0, ())[0]
    is_known = 0 if known == _NEVER else known
    return [command._replace(decides=bool(is_known >> at & 1)) for at, command in enumerate(parser.commands)]


class _Parser:
    """Reads any text, and adds its commands to a list.

    Each method that reads commands takes those that are `known` to have succeeded, as in `Command.given`, and returns
    those that have if what it read succeeds.
    """

    def __init__(self, text: str, commands: list[Command], numbers: Iterator[int], depth: int = 0) -> None:
        self.commands = commands
        self._text = text
        self._at = 0
        self._numbers = numbers
        self._depth = depth
        self._documents: list[str] = []  # the last lines of the here-documents that start on the next line
        self._options: set[str] = set()  # the letters and names that `set` was given

    def sequence(self, known: int, subshell: tuple[int, ...], closers: tuple[str, ...] = ()) -> tuple[int, str]:
        """Read commands up to one of `closers`, which is returned too."""
        self._depth += 1
        result = known
        closer = ""
        while self._skip(" \t\r\n;") and self._depth <= _MAX_DEPTH:
            if (closer := self._keyword(*_CLOSERS)) in closers:
                break
            if closer or self._take("&", "|"):
                continue
            first = len(self.commands)
            result = self._pipeline(known, subshell)
            leaves = bool(self._options & {"e", "errexit"})  # the shell ends here unless `result` holds
            has_fallback = False
            while operator := self._take("&&", "||"):
                self._skip(" \t\r\n")
                if operator == "&&":
                    result = self._pipeline(result, subshell)
                    leaves = False
                else:
                    otherwise = self._pipeline(known, subshell)
                    result &= otherwise
                    leaves = otherwise == _NEVER
                    has_fallback = True
            if has_fallback or self._text.startswith("&", self._at):
                self._mark_optional(first)
            if self._take("&"):
                result = known
            elif leaves:
                known = result
        else:
            self._at = len(self._text)
            closer = ""
        self._depth -= 1
        return result, closer

    def _pipeline(self, known: int, subshell: tuple[int, ...]) -> int:
        first = len(self.commands)
        is_negated = False
        while keyword := self._keyword("!", "while", "until"):
            is_negated |= keyword != "while"
        result = self._command(known, subshell, piped=False)
        while self._skip() and not self._text.startswith("||", self._at) and self._take("|&", "|"):
            self._skip(" \t\r\n")
            last = self._command(known, subshell, piped=True)
            result = result | last if "pipefail" in self._options else last
        if is_negated:
            self._mark_optional(first)
        return known if is_negated else result

    def _command(self, known: int, subshell: tuple[int, ...], *, piped: bool) -> int:
        first = len(self.commands)
        if not (opener := self._keyword(*_OPENERS)):
            return self._simple(known, subshell, piped)
        if opener == "if":
            result = known
            closer = opener
            while closer in ("if", "then", "elif", "else"):
                start = result if closer == "then" else known
                result, closer = self.sequence(start, subshell, ("then", "elif", "else", "fi"))
            result = known
            self._mark_optional(first)
        else:
            inner = (*subshell, next(self._numbers)) if opener == "(" else subshell
            result = self.sequence(known, inner, _OPENERS[opener])[0]
        if self._skip() and self._text[self._at] in "<>0123456789":
            self._simple(known, subshell, piped)  # the group's redirections
        return known if opener == "do" else result

    def _simple(self, known: int, subshell: tuple[int, ...], piped: bool) -> int:
        words: list[str] = []
        assigned = []
        redirected = []
        while self._skip():
            if not self._text.startswith(("<(", ">("), self._at) and (arrow := self._take(*_REDIRECTS)):
                self._skip()
                target = self._word(known, subshell)
                if arrow in ("<<", "<<-"):
                    self._documents.append(target)
                elif target and (arrow == "<" or arrow in _WRITES):
                    redirected.append((target, arrow != "<"))
                continue
            start = self._at
            word = self._word(known, subshell)
            if self._at == start:
                break
            name, equals, _ = self._text[start : self._at].partition("=")
            if equals and not words and name.removesuffix("+").isidentifier():
                assigned.append(word)
            elif not (word.isdigit() and self._text.startswith(("<", ">"), self._at)):  # as in 2>&1
                words.append(word)
        result = known
        if words[:1] == ["set"]:
            self._set(words[1:])
        elif inline := _inline_script(words):
            result = self._nested(inline[1], known, subshell, inline[0])
            words = []
        if words or redirected:
            self.commands.append(Command(words or [""], redirected, piped, subshell, tuple(assigned), known))
        if words[:1] in (["exit"], ["return"]) and words[1:] != ["0"]:
            return _NEVER
        return known | 1 << (len(self.commands) - 1) if words else result

    def _set(self, words: list[str]) -> None:
        sign = "-"
        for word in words:
            is_letters = word.startswith(("-", "+"))
            sign = word[0] if is_letters else sign
            named = set(word[1:]) if is_letters else {word}
            self._options = self._options | named if sign == "-" else self._options - named

    def _nested(self, script: str, known: int, subshell: tuple[int, ...], options: list[str]) -> int:
        parser = _Parser(script, self.commands, self._numbers, self._depth + _REREADING_DEPTH)
        parser._set(options)
        return parser.sequence(known, (*subshell, next(self._numbers)))[0]

    def _word(self, known: int, subshell: tuple[int, ...]) -> str:
        """The next word without its quotes. A substitution stays as it is written, and its commands are added."""
        text = self._text
        parts = []
        is_quoted = False
        while True:
            run = (_IN_QUOTES if is_quoted else _PLAIN).match(text, self._at)
            assert run
            parts.append(run[0])
            start = self._at = run.end()
            if self._take("$((") or (not is_quoted and run[0].endswith("=") and self._take("(")):  # a sum, an array
                self._pass("))" if text[start] == "$" else ")")
            elif self._take("$(", *(() if is_quoted or any(parts) else ("<(", ">("))):
                self.sequence(known, (*subshell, next(self._numbers)), (")",))
            elif self._take("${"):
                self._pass("}")
            elif self._take("`"):
                self._nested(self._pass("`"), known, subshell, [])
            elif start == len(text) or (text[start] in _WORD_ENDS and not is_quoted):
                return "" if is_quoted else "".join(parts)  # what follows an unclosed quote is dropped
            elif self._take('"'):
                is_quoted = not is_quoted
                continue
            elif self._take("\\\n", "\\\r\n"):
                continue
            elif self._take("\\"):
                self._at = min(start + 2, len(text))
                start += not is_quoted or text[start + 1 : start + 2] in '"`$\\'
            elif not is_quoted and (quote := self._take("'", "$'")):
                parts.append(self._pass("'"))
                while quote == "$'" and (len(parts[-1]) - len(parts[-1].rstrip("\\"))) % 2:
                    parts += ["'", self._pass("'")]
                continue
            else:
                self._at += 1
            parts.append(text[start : self._at])

    def _skip(self, blanks: str = " \t\r") -> bool:
        """Pass over blanks, comments and here-documents, which are data. Returns whether any text is left."""
        text = self._text
        while self._at < len(text) and len(self.commands) < _MAX_COMMANDS:
            if text[self._at] == "#":
                end = text.find("\n", self._at)
                self._at = len(text) if end < 0 else end
            elif text[self._at] in blanks:
                self._at += 1
                while self._documents and text[self._at - 1] == "\n":
                    self._skip_document(self._documents.pop(0))
            elif not self._take("\\\n", "\\\r\n"):
                return True
        return False

    def _skip_document(self, last_line: str) -> None:
        while self._at < len(self._text):
            start = self._at
            line = self._pass("\n").strip()
            if line == last_line:
                return
            if line.startswith(f"{last_line})"):  # bash lets `$(cat <<END` close on the same line
                self._at = self._text.index(")", start)
                return

    def _pass(self, end: str) -> str:
        """The text up to `end`, which is passed too. Without one, nothing is left to read."""
        start = self._at
        found = self._text.find(end, start)
        self._at = len(self._text) if found < 0 else found + len(end)
        return self._text[start:found] if found >= 0 else ""

    def _take(self, *choices: str) -> str:
        if not self._text.startswith(choices, self._at):
            return ""
        found = next(choice for choice in choices if self._text.startswith(choice, self._at))
        self._at += len(found)
        return found

    def _keyword(self, *choices: str) -> str:
        """Take one of the shell's own words, if it stands alone, or a round bracket."""
        self._skip()
        start = self._at
        found = self._take(*choices)
        if found not in "()" and self._text[self._at : self._at + 1] not in _WORD_ENDS:
            self._at = start
            return ""
        return found

    def _mark_optional(self, first: int) -> None:
        self.commands[first:] = [
            it if it.is_optional else it._replace(is_optional=True) for it in self.commands[first:]
        ]


def _inline_script(words: list[str]) -> tuple[list[str], str] | None:
    """The options and the script of `sh -c SCRIPT` or `eval SCRIPT`, under any launcher."""
    if words[:1] == ["eval"]:
        return [], " ".join(words[1:])
    if any(word.endswith("sh") for word in words):
        for program, *arguments in readings(words):
            for at, word in enumerate(arguments[:-1] if program in _SHELLS else ()):
                if re.fullmatch(r"-[a-z]*c[a-z]*", word):
                    script = arguments[at + 1 :]
                    # An archived list of arguments has lost the quotes around its script.
                    return arguments[: at + 1], script[0] if " " in script[0] else shlex.join(script)
                if not word.startswith("-") and word not in ("pipefail", "errexit"):
                    break
    return None


def named_files(script: str, folder: str) -> Iterator[tuple[str, bool]]:
    """Each word that may name a file, as a path, and whether the script writes to it."""
    for command, place in walk(script, folder):
        yield from files_of(command, place)


def files_of(command: Command, place: str) -> Iterator[tuple[str, bool]]:
    """As `named_files`, for one command that runs in the folder `place`."""
    program, *arguments = command.words
    program = os.path.basename(program)
    named = command.redirected
    if program in _READERS:
        writes = program == "tee" or (program == "sed" and any(word.startswith("-i") for word in arguments))
        named = [(name, writes) for name in arguments] + named
    for name, writes in named:
        yield os.path.normpath(os.path.join(place, os.path.expanduser(name))), writes


def started_in(script: str, end: str) -> str:
    """The folder that a script must have started in, to finish in `end`. It is `end` where that cannot be told.

    The name of a folder that the script left by `cd ..` is lost, and `?` stands for it.
    """
    way = "."
    for command, place in walk(f"{script}\n:", "."):
        way = way if command.subshell else place
    steps = os.path.normpath(way).split("/")
    down = "".join(f"/{step}" for step in steps if step not in (".", ".."))
    if os.path.isabs(way) or not end.endswith(down):
        return end
    return end.removesuffix(down) + "/?" * steps.count("..") or "/"


def walk(script: str, start: str) -> Iterator[tuple[Command, str]]:
    """Each command, and the folder that it runs in."""
    trails: dict[tuple[int, ...], list[str]] = {(): [start]}  # the folders that each shell has been in
    for command in simple_commands(script):
        program, *arguments = command.words
        # A subshell starts where the shell around it is, and its own moves end with it.
        around = command.subshell
        while around not in trails:
            around = around[:-1]
        trail = trails[around]
        yield command, trail[-1]
        target = next((word for word in arguments if word == "-" or not word.startswith("-")), "~")
        if program == "popd" or (program, target) == ("cd", "-"):
            trails[command.subshell] = trail[:-1] or trail
        elif program in ("cd", "pushd"):
            trails[command.subshell] = [*trail, os.path.join(trail[-1], os.path.expanduser(target))]
