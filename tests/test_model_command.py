"""The adapter: with a fake process for what it sends and reads, and real ones for time, size and signals."""

import json
import os
import signal
import sys
import time

import pytest
from dreams import SAID, Studio

from hippo.llm.command import ModelError, run_command
from hippo.llm.replies import answers
from hippo.settings.config import DEFAULT_MODEL_COMMAND

ANSWER = '{"verdict": "confirm", "notes": "a } and </think> inside"}'


def run(*argv, timeout=60):
    return run_command(argv, "SYSTEM", "USER", {"PATH": os.defpath, "CLAUDECODE": "1"}, timeout).text


def test_the_default_command_gets_the_system_prompt_as_an_argument(fp):
    argv = [argument.replace("{system_prompt}", "SYSTEM") for argument in DEFAULT_MODEL_COMMAND]
    fp.register(argv, stdout=json.dumps({"result": "hello", "is_error": False}))
    assert run(*DEFAULT_MODEL_COMMAND) == "hello"


@pytest.mark.parametrize(
    ("process", "reason"),
    [
        ({"stdout": "Please run /login", "returncode": 1}, "code 1: Please run /login"),
        ({"stderr": "loading\nError: no key", "returncode": 2}, "Error: no key"),
        ({"stdout": '{"is_error": true, "subtype": "success", "result": "Credit is low"}'}, "Credit is low"),
        ({"stdout": " \n"}, "empty reply"),
    ],
)
def test_a_failure_gives_the_commands_own_reason(fp, process, reason):
    fp.register(["model"], **process)
    with pytest.raises(ModelError, match=reason):
        run("model")


def test_a_missing_program_is_named():
    with pytest.raises(ModelError, match="no-such-model: program not found"):
        run("no-such-model")


def test_the_child_is_marked_and_runs_in_an_empty_folder():
    assert run("sh", "-c", 'echo "$HIPPO_MODEL_CHILD/$CLAUDECODE/$(ls -A)"; cat') == "1//\nSYSTEM\n\nUSER"
    assert run("sh", "-c", 'echo "$0"; cat', "<{system_prompt}> $HOME") == "<SYSTEM> $HOME\nUSER"


def test_the_command_inherits_the_environment_but_not_the_sync_passphrase(hippo):
    studio = Studio(hippo)
    studio.session().user(SAID)
    studio.script(before={"propose": "(folder / 'environment').write_text(repr(os.environ))"})
    studio.dream(env={"HIPPO_SYNC_PASSPHRASE": "seven green kilns", "KILN_KEY": "for the model"})
    inherited = (studio.folder / "environment").read_text()
    assert "for the model" in inherited and "seven green kilns" not in inherited


def received(user):
    """What a command reads on stdin, whatever its environment."""
    program = ["env", "-i", sys.executable, "-c", "import sys; print(sys.stdin.buffer.read().hex())", "{system_prompt}"]
    return bytes.fromhex(run_command(program, "", user, {"PATH": os.defpath}, 60).text).decode()


@pytest.mark.parametrize(
    "mention",
    ["-d @~/private.txt", '@"/my keys.txt"', "見て。@notes", "x@../../keys", "(@/etc/hosts)", "use $my-skill"],
)
def test_no_command_is_sent_a_mention_that_it_would_expand(mention):
    assert not {"@", "$"} & set(received(mention)) and len(received(mention)) == len(mention)


def test_a_local_image_is_not_named_but_ordinary_text_is_sent_as_it_is(scratch):
    (scratch / "scan.PNG").touch()
    assert "scan.PNG" not in received(f"{scratch}/scan.PNG")
    ordinary = "Mail kiln@example.org, pin glaze@1.2, set $KILN_HOME, pay $5 and see docs/logo.png"
    assert received(ordinary) == ordinary


@pytest.mark.parametrize("escaped", [True, False])
def test_a_reply_that_quotes_the_prompt_has_the_real_signs(escaped):
    quote = f"import json, sys; print(json.dumps({{'old': sys.stdin.read()}}, ensure_ascii={escaped}))"
    text = "@kiln/relay reads $port, and ＠ stays wide"
    reply = run_command([sys.executable, "-X", "utf8", "-c", quote, "{system_prompt}"], "", text, {}, 60).text
    assert json.loads(reply) == {"old": text}


def test_endless_output_is_cut_off():
    with pytest.raises(ModelError, match="limit of 1 MB"):
        run("yes")


def holder(lock):
    """A command whose grandchild holds a lock for as long as it lives."""
    hold = f"import fcntl, time; f = open({str(lock)!r}, 'w'); fcntl.flock(f, 2); print(1, file=f, flush=True)"
    return ["sh", "-c", 'trap "" TERM; "$0" -c "$1" & wait', sys.executable, f"{hold}; time.sleep(60)"]


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_free(lock):
    from hippo.system.files import locked

    with locked(lock, wait=False) as free:
        return free


def test_a_timeout_ends_the_whole_process_group(scratch):
    with pytest.raises(ModelError, match="timed out after 2 s"):
        run(*holder(scratch / "lock"), timeout=2)
    assert (scratch / "lock").read_text()
    soon(lambda: is_free(scratch / "lock"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_hippo_ends_the_model(hippo, number):
    lock = hippo.scratch / "lock"
    Studio(hippo, model_command=holder(lock)).session().user(SAID)
    dream = hippo.start("dream")
    soon(lambda: lock.exists() and lock.read_text())
    dream.send_signal(number)
    assert "Traceback" not in dream.communicate()[1] and dream.returncode == 128 + number
    soon(lambda: is_free(lock))


@pytest.mark.parametrize(
    "reply",
    [
        ANSWER,
        f"```json\n{ANSWER}\n```",
        f"Here it is {{as asked}}:\n```\n{ANSWER}\n```\nDone. [end of text]",
        json.dumps({"result": f"```json\n{ANSWER}\n```"}),
        json.dumps({"result": json.loads(ANSWER)}),
        f'<think>Perhaps {{"verdict": "reject"}}</think>\n{ANSWER}',
        f'Thinking...\n{{"verdict": "reject"}}\n...done thinking.\n{ANSWER}',
    ],
)
def test_replies_are_read_in_every_wrapping(reply):
    assert answers(reply, "verdict") == [json.loads(ANSWER)]


@pytest.mark.parametrize("reply", ["", "yes", ANSWER[:-1], '<think>{"verdict": "confirm"}', '{"a":' * 5000, "[]"])
def test_a_malformed_reply_has_no_answer(reply):
    assert answers(reply, "verdict") == []
