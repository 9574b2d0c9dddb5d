"""Running `model_command` as a child process, which is the only way hippo calls a language model."""

import os
import re
import signal
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from subprocess import Popen, TimeoutExpired
from typing import IO

from hippo.llm.output import Output, read_output
from hippo.settings.config import Config
from hippo.system.errors import HippoError
from hippo.text.words import one_line, well_formed

CHILD_MARKER = "HIPPO_MODEL_CHILD"  # hippo's hooks do nothing where it is set
PROPOSER = "proposer"
REVIEWER = "reviewer"
_PRIVATE_USE = range(0xE000, 0xF900)  # fallback stand-ins for `InertPrompt`, if a prompt holds the look-alikes
MAX_REPLY_BYTES = 1 << 20
MAX_LOG_BYTES = 32 << 20
_SYSTEM = "{system_prompt}"
WITHHELD = (  # variables that the command does not inherit
    "CLAUDECODE",  # Claude Code may refuse to start where this says that it is already running
    "HIPPO_SYNC_PASSPHRASE",  # a model with tools could read it out
)

_RETRIES = "CLAUDE_CODE_MAX_RETRIES"
_STATUS = r"(?i)(?:status|API Error|Error code):? ([45]\d\d)\b"  # as Codex, Claude Code and API libraries word it
_SIGNED_OUT = r"Not logged in|Invalid API key|run /login"

Ask = Callable[[str, str, str], Output]  # (role, system prompt, user prompt) -> reply


class ModelError(HippoError):
    """The command gave no reply. `output` has what the call cost all the same, and the API's status."""

    def __init__(self, message: str, output: Output | None = None) -> None:
        super().__init__(message)
        self.output = output or Output("")


def command_asker(config: Config, environment: Mapping[str, str]) -> Ask:
    """A function that asks the configured commands, which inherit `environment`."""

    def ask(role: str, system: str, user: str) -> Output:
        overridden = role == REVIEWER and config.reviewer_command_override
        setting = "reviewer_command_override" if overridden else "model_command"
        run = partial(run_command, getattr(config, setting), system, user, timeout=config.model_timeout_seconds)
        try:
            # Left alone, Claude Code tries even a refused key for three minutes. Only a busy service is worth that.
            try:
                return run(environment={_RETRIES: "3", **environment})
            except ModelError as error:
                if _RETRIES in environment or not _is_passing(error.output.status):
                    raise
            return run(environment=environment)
        except ModelError as error:
            advice = _advice(error, environment) or f"check {setting} in config.toml"
            raise ModelError(f"{error}; {advice}", error.output) from None
        except OSError as error:
            raise ModelError(f"the prompt could not be put in a temporary file ($TMPDIR): {error.strerror}") from None

    return ask


def _is_passing(status: int) -> bool:
    return status in (408, 429) or status >= 500


def _advice(error: ModelError, environment: Mapping[str, str]) -> str:
    """What to do about an error of the model's API, or nothing if the error is not one."""
    named = re.search(_STATUS, str(error))
    status = error.output.status or (int(named[1]) if named else 0)
    if status == 401 or re.search(_SIGNED_OUT, str(error)):
        if error.output.status and environment.get("ANTHROPIC_API_KEY"):
            return "the key was refused: correct ANTHROPIC_API_KEY, or unset it to use your login"
        return "the key or login was refused or is missing: sign in to that program again, or correct its key"
    if status == 429:
        return "a rate or usage limit was reached (HTTP 429): try again later"
    if _is_passing(status):
        return f"the model's service is busy or down (HTTP {status}): try again later"
    if status == 413 or re.search(r"(?i)prompt is too long|context (?:window|length)", str(error)):
        return "the prompt is too long for this model: lower dream_prompt_tokens in config.toml"
    if status:
        return f"the model's service refused the request (HTTP {status}): check your account and the model's name"
    if re.search(r"(?i)unable to connect|connection (?:error|refused|failed)|error sending request", str(error)):
        return "the model's service could not be reached: check the network, or that its server is running"
    return ""


def run_command(argv: Sequence[str], system: str, user: str, environment: Mapping[str, str], timeout: float) -> Output:
    """Run a command on one prompt, in an empty folder, and return its reply. Raises ModelError if it gives none."""
    if not argv or not argv[0]:
        raise ModelError("the model's command is empty")
    name = argv[0]
    prompt = InertPrompt(system, user)
    command = [name, *(argument.replace(_SYSTEM, prompt.system) for argument in argv[1:])]
    takes_system = any(_SYSTEM in argument for argument in argv)
    typed = prompt.user if takes_system else f"{prompt.system}\n\n{prompt.user}"
    # Files instead of pipes: nothing blocks, even if the child reads nothing or leaves a process behind.
    with (
        tempfile.TemporaryDirectory(prefix="hippo-model-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(well_formed(typed).encode())
        stdin.seek(0)
        child = _start(command, folder, environment, stdin, stdout, stderr)
        try:
            _wait(child, name, stdout, stderr, timeout)
        finally:
            _stop(child)
        reply = _reply(name, child.returncode, _tail(stdout, MAX_REPLY_BYTES), _tail(stderr, 4000))
        return reply._replace(text=prompt.restore(reply.text))


def _start(command: list[str], folder: str, environment: Mapping[str, str], *streams: IO[bytes]) -> Popen[bytes]:
    stdin, stdout, stderr = streams
    name = command[0]
    argv = [os.path.expanduser(command[0]), *command[1:]]
    variables = {key: value for key, value in environment.items() if key not in WITHHELD} | {CHILD_MARKER: "1"}
    variables |= {"PWD": folder, "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
    try:
        return Popen(argv, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder, env=variables, start_new_session=True)
    except FileNotFoundError:
        raise ModelError(f"{name}: program not found (install it, or give its absolute path)") from None
    except OSError as error:
        raise ModelError(f"{name} could not be started: {error.strerror}") from None


def _stop(child: Popen[bytes]) -> None:
    """Kill the command and all that it started, unless it has ended."""
    if child.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def _wait(child: Popen[bytes], name: str, stdout: IO[bytes], stderr: IO[bytes], timeout: float) -> None:
    """Wait for the command to end. Raises ModelError if it prints too much or takes too long."""
    deadline = time.monotonic() + timeout
    while True:
        with suppress(TimeoutExpired):
            child.wait(0.02)
        for stream, limit in ((stdout, MAX_REPLY_BYTES), (stderr, MAX_LOG_BYTES)):
            if os.fstat(stream.fileno()).st_size > limit:
                raise ModelError(f"{name} printed more than the limit of {limit >> 20} MB of output")
        if child.returncode is not None:
            return
        if time.monotonic() > deadline:
            raise ModelError(f"{name} timed out after {timeout:g} s (model_timeout_seconds) and was stopped")


def _tail(stream: IO[bytes], limit: int) -> str:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - limit))
    return stream.read().decode("utf-8-sig", "replace").strip()


def _reply(name: str, code: int, printed: str, log: str) -> Output:
    """The reply in the command's output. If it failed, raises ModelError with the reason that it gave."""
    output = read_output(printed)
    if code == 0 and not output.is_error and output.text.strip():
        return output
    if output.is_error and output.text.strip():
        raise ModelError(f"{name} reported an error: {one_line(output.text, 300)}", output)
    if code < 0:
        what = f"was ended by signal {-code}"
    elif code:
        what = f"exited with code {code}"
    else:
        what = "reported an error" if output.is_error else "gave an empty reply"
    # Claude Code prints a failed login on stdout; most other programs end stderr with their reason.
    reasons = [one_line(" ".join(part.splitlines()[-3:])[-300:], 300) for part in (output.text, log) if part.strip()]
    raise ModelError(f"{name} {what}" + (f": {' / '.join(reasons)}" if reasons else ""), output)


def _without_mentions(text: str, stand_in: str) -> str:
    """Swap each `@` that could open a path. That of an e-mail address or a version stays."""
    return re.sub(r"(?<![A-Za-z0-9])@|@(?=[\w.~-]*+[/\\\"'])", stand_in, text)


def _without_skills(text: str, stand_in: str) -> str:
    """Swap each `$` that could open a skill's name. A name in capitals is a variable, and stays."""
    return re.sub(r"\$(?=[A-Z0-9_:-]*+[a-z])", stand_in, text)


def _without_media(text: str, stand_in: str) -> str:
    """Swap the dot before the suffix of each image or sound that could be a local file."""

    def swap(path: re.Match[str]) -> str:
        return f"{path[1]}{stand_in}{path[2]}" if ".." in path[0] or os.path.isfile(path[0]) else path[0]

    media = r"\.((?i:jpe?g|png|webp|wav))\b"
    return re.sub(rf"(\.?/.{{1,300}}?){media}", swap, text) if re.search(media, text) else text


# For each sign: the function that replaces it in a text, and look-alike characters that a model reads the same way.
_SIGNS: tuple[tuple[str, Callable[[str, str], str], str], ...] = (
    ("@", _without_mentions, "＠﹫"),
    ("$", _without_skills, "＄﹩"),
    (".", _without_media, "․﹒"),
)


class InertPrompt:
    """A system and a user prompt, changed so that no command attaches a local file that they name.

    Claude Code and others put the file in place of `@path`, Codex adds the skill that `$name` names, and Ollama
    attaches the image or sound at a path. A wrapper can hide which program runs, so in every prompt the signs that
    they look for are swapped for look-alikes, and in the reply they are swapped back.
    """

    def __init__(self, system: str, user: str) -> None:
        self.system = system
        self.user = user
        self._signs: dict[str, str] = {}  # by stand-in
        for sign, without, lookalikes in _SIGNS:
            # A character that the prompt holds already could not be told from the sign in the reply.
            unused = (each for each in chain(lookalikes, map(chr, _PRIVATE_USE)) if each not in system + user)
            stand_in = next(unused, lookalikes[0])
            self.system = without(self.system, stand_in)
            self.user = without(self.user, stand_in)
            self._signs[stand_in] = sign

    def restore(self, reply: str) -> str:
        """The reply with each stand-in, whether literal or JSON-escaped, changed back to the real sign."""
        for stand_in, sign in self._signs.items():
            reply = re.sub(rf"{stand_in}|\\u(?i:{ord(stand_in):04x})", sign, reply)
        return reply
