"""Telling from one line of code whether it declares a name. A use proves nothing, as the name may be a library's."""

import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase, translate

from hippo.checkout.source import NOT_OURS, in_comment

SOURCE_ENDINGS = """py pyi pyx js jsx mjs cjs ts tsx mts cts vue svelte go rs rb java kt kts scala groovy swift m
    c h cc cpp cxx hpp cs fs php ex exs erl hs ml clj lua dart zig nim jl r pl pm sh bash zsh ps1
    sol sql proto graphql""".split()

_KEYWORD = re.compile(
    r"\s*(?:(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|internal|static|abstract|final|sealed"
    r"|async|unsafe|const|data|open|override|local|typedef)\s+)*"
    r"(?:func(?: \([^)]*\))?|def|defp|defn|defmodule|fn|fun|function\*?|sub|proc|class|type|interface|struct|enum|trait"
    r"|protocol|object|record|contract|library|message|event|error|modifier|#define"
    r"|(?i:create table(?: if not exists)?))\s+(?:self\.|[\"`])?"
)
_AFTER_KEYWORD = re.compile(r"\s*$|[\"`]?\s*[(<\[{:=;]|\s+[\w\[*]")
# A variable counts only at the left margin. Further in, it is a function's own.
_VARIABLE = re.compile(r"(?:(?:export|declare|pub(?:\(\w+\))?)\s+)*(?:const|let|var|val|static)\s+")
_IMPORTED = re.compile(r"\s*=\s*(?:await import|require)\(")
_ASSIGNED = re.compile(r"\s*(?::[^=]+)?=(?!=)")
_MEMBER = re.compile(r"\s*(?:(?:public|private|protected|internal|static|async|get)\s+)+(?:[\w<>\[\],.?]+\s+)*")
_FIELD_OPENING = re.compile(r"(?: {2,4}|\t)(?:pub |readonly )?")
_FIELD_TYPE = re.compile(
    r"\??: (?:[A-Z][a-z]|(?:string|number|boolean|str|int|bool|float|list|dict)\b)[^(=]*(?:;|(?<!,)$|= )"
)
_HOLDS_TEXT = re.compile(r"\s*(?:\w+ +)*[A-Z]\w* *(?::[^=]+)?= *[\"']")
_METHOD = re.compile(r"(?:<[^()]*>)?\([^()'\"]*\)(?::[^=;]+)?\s*\{\s*$")
_C_FUNCTION = re.compile(r"(?:[A-Za-z_][\w:<>]*[ *&]+)+(?:\w+::)?")
_GO_MEMBER = re.compile(r"\s+[\[*\w][\w.*\[\]]*\s*(?:$|[=`/])|\([^()]*\) [(\w*\[]")
_READS_VARIABLE = re.compile(r"(?i)(?:env|environ|environ\.get|env::var|env\.fetch)(?:\.|[(\[]\s*[\"'])$")
_DECLARES_FLAG = re.compile(r"(?i)(?:add_argument|add_?option|option|flag)\(\s*(?:[\"']-\w[\"'], *)?[\"'](?:-\w, *)?$")
_DECLARES_BARE_FLAG = re.compile(r"(?:Flags\(\)\.\w+|\bflag\.\w+|\.long)\((?:&[\w.]+, *)?\"$")

# By the programs that run tasks: the files that define those, and a line that defines one.
_IN_JSON = r'(?:^|[{,])\s*"(?P<task>[^"\n]+)"\s*:\s*(?:\[|"(?![\^~<>=*\d]|workspace:|npm:|catalog:))'
_RULE = r"^(?P<task>[^\s:=#][^:=#\n]*)::?(?![:=])"
_RUNNERS = {
    "npm pnpm yarn bun": (("package.json",), _IN_JSON),
    "deno": (("deno.json", "deno.jsonc", "package.json"), _IN_JSON),
    "composer": (("composer.json",), _IN_JSON),
    "make": (("makefile*", "gnumakefile", "*.mk", "*.mak", "*.make"), _RULE),
    "just": (("justfile", ".justfile", "*.just"), r"^(?:alias +|@)?(?P<task>[\w-]+)[^:\n]*:"),
    "task": (("taskfile*.yml", "taskfile*.yaml"), r"^ {2,4}[\"']?(?P<task>[\w:-]+)[\"']?:(?:\s|$)"),
    "mise": (("mise*.toml", ".mise*.toml", "config.toml"), r"^\[tasks\.[\"']?(?P<task>[\w:-]+)"),
    "rake": (("rakefile", "*.rake"), r"^\s*task[ (]+[:\"']?(?P<task>\w+)"),
    "pdm hatch": (("pyproject.toml", "hatch.toml"), r"^(?P<task>[\w-]+)(?:\.\w+)? *= *[\"'\[{]"),
}


def declaring_files(names: Collection[str] | None) -> list[str]:
    """Pathspecs for the project's own source code and its runners' files.

    Git tries each of them on every path, so they are cut down to the `names` of files and folders, if those are known.
    """
    runners = {pattern for patterns, _ in _RUNNERS.values() for pattern in patterns}
    if names is None:
        files = [*(f"*.{ending}" for ending in SOURCE_ENDINGS), *(f":(icase)*{pattern}" for pattern in runners)]
    else:
        endings = {name.rpartition(".")[2] for name in names}.intersection(SOURCE_ENDINGS)
        is_runner = re.compile("|".join(map(translate, runners)), re.IGNORECASE).match
        files = [*(f"*.{ending}" for ending in endings), *(f"*{name}" for name in names if is_runner(name))]
    beside = [folder for folder in NOT_OURS if names is None or folder in names]
    # With no pathspec that includes anything, git would take every file.
    return ["*.py", *files, *(f":(exclude,glob)**/{folder}/**" for folder in beside)]


def declares_name(path: str, name: str, before: str, after: str) -> bool:
    """Whether a line, given as its parts around a name, declares it.

    Functions, types, fields, constants and flags count. So do a package's own name, the text that a constant holds,
    and a variable that the line reads from the environment.
    """
    ending = path.rpartition(".")[2].lower()
    if posixpath.basename(path) == "package.json":
        return before == '  "name": "' and after.startswith('"')
    if ending not in SOURCE_ENDINGS or (in_comment(before) and before != "#define "):
        return False
    if name.startswith("--"):
        return bool(_DECLARES_FLAG.search(before))
    if not name.isidentifier():
        return bool(_HOLDS_TEXT.fullmatch(before) and re.match(r"[\"'];?\s*(?:$|//|#)", after))
    if _KEYWORD.fullmatch(before):
        # `type Name,` is a line of an import, and a line of a docstring may open with any word.
        return bool(_AFTER_KEYWORD.match(after)) and not after.startswith(" as ")
    if _VARIABLE.fullmatch(before):
        return not _IMPORTED.match(after)
    if name.isupper():
        is_constant = not before and ending in ("py", "rb") and _ASSIGNED.match(after)
        is_read = _READS_VARIABLE.search(before) and not _ASSIGNED.match(after.lstrip("\"']"))
        return bool(is_constant or is_read or _MEMBER.fullmatch(before))
    if ending == "go":
        return before.endswith('`json:"') or (before == "\t" and bool(_GO_MEMBER.match(after)))
    if ending in ("c", "h", "cc", "cpp", "cxx", "hpp"):
        return after.startswith("(") and bool(_C_FUNCTION.fullmatch(before))
    if _FIELD_OPENING.fullmatch(before) and _FIELD_TYPE.match(after):
        return not path.endswith(".d.ts")  # these often copy the options of a library
    if _MEMBER.fullmatch(before):
        return after.startswith(("(", "<", " {"))
    return not before.strip() and bool(_METHOD.match(after))


def declares_flag_without_dashes(before: str, after: str) -> bool:
    """Whether a line declares the word between these parts as a flag, as Go's and Rust's libraries do."""
    return after.startswith('"') and _DECLARES_BARE_FLAG.search(before) is not None


def is_runner_file(program: str, path: str) -> bool:
    """Whether a program, such as `make`, looks for its tasks in this file."""
    name = posixpath.basename(path).lower()
    return any(fnmatchcase(name, pattern) for pattern in _runner(program)[0])


def tasks_in(program: str, text: str) -> set[str]:
    """The tasks that some lines of a runner's file define. One of make's may be a pattern, such as `test-%`."""
    return {task for found in re.finditer(_runner(program)[1], text, re.MULTILINE) for task in found["task"].split()}


def _runner(program: str) -> tuple[tuple[str, ...], str]:
    return next(runner for programs, runner in _RUNNERS.items() if program in programs.split())
