"""What happens when the encoder or the vocabulary is missing, broken or changed."""

import json
import shutil
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from agent_events import make_workspace
from conftest import HF_HOME
from histories import Claude


@pytest.fixture
def offline(hippo):
    """Empty caches, and a proxy on loopback that refuses and counts every request."""
    requests = []

    class Refuse(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            requests.append(self.path)
            self.send_error(403)

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Refuse)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    proxy = f"http://127.0.0.1:{server.server_port}"
    caches = {"HF_HOME": hippo.scratch / "hub", "XDG_CACHE_HOME": hippo.scratch / "cache"}
    hippo.write(".hippo/hippo.toml", "")
    hippo.write("notes/Relay.md", "# Relay\n\nThe relay latches open after a power cut.\n")
    yield {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": "", **caches}, requests
    server.shutdown()


@pytest.fixture
def encoder_folder(hippo):
    snapshot = next((HF_HOME / "hub/models--Xenova--all-MiniLM-L6-v2/snapshots").iterdir())
    (folder := hippo.scratch / "encoder").mkdir()
    shutil.copy(snapshot / "tokenizer.json", folder)
    shutil.copy(snapshot / "onnx/model_quantized.onnx", folder / "model.onnx")
    return folder


def test_with_no_network_words_and_an_estimate_serve_and_it_is_asked_once(hippo, offline):
    env, requests = offline
    first = hippo.run("context", "--task", "relay open after a power cut", env=env)
    assert "notes/Relay.md" in first.stdout
    assert first.stderr.count("estimate") == first.stderr.count("words alone") == 1
    asked = len(requests)
    assert asked >= 2
    second = hippo.run("context", "--task", "relay open after a power cut", env=env)
    assert (second.stdout, len(requests)) == (first.stdout, asked)
    assert "estimate" not in second.stderr
    Claude(hippo).user("The relay was stuck.")
    assert hippo.hits("stuck relay", env=env)[0]["ordinal"] == 0
    assert len(requests) == asked


def test_once_downloaded_nothing_asks_the_network(hippo, offline):
    env, requests = offline
    hippo.configure(token_encoding="")
    Claude(hippo).user("The relay was stuck.")
    assert hippo.json("ingest", env={**env, "HF_HOME": HF_HOME})["vectors"] == 1
    assert requests == []


def test_a_change_of_encoder_rebuilds_the_vectors(hippo, encoder_folder):
    Claude(hippo).user("The storage volume ran out of space.").tool("Bash", {"command": "df"}, "100%")
    assert [hippo.json("ingest")["vectors"] for _ in range(2)] == [1, 0]
    hippo.configure(encoder=str(encoder_folder))
    assert hippo.json("ingest")["vectors"] == 1
    assert hippo.hits("disk full")[0]["ordinal"] == 0


def test_a_broken_encoder_falls_back_on_words(hippo, encoder_folder):
    (encoder_folder / "model.onnx").write_bytes(b"torn")
    hippo.configure(encoder=str(encoder_folder))
    Claude(hippo).user("The relay was stuck.")
    assert "using words alone" in hippo.run("ingest").stderr
    assert len(hippo.hits("stuck relay")) == 1


def test_vectors_are_made_newest_first_and_resume_after_a_kill(hippo):
    log = Claude(hippo)
    for at in range(900):
        log.user(f"Rename helper number {at}, update every import that mentions it, and run the whole suite again.")
    log.user("The storage volume ran out of space.")
    for at in range(70):
        log.user(f"Rename module number {at}, update every import that mentions it, and run the whole suite again.")
    process, state = hippo.start("ingest"), hippo.home / "vectors/state.json"
    while process.poll() is None and not (state.exists() and '"size": 0' not in state.read_text()):
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert hippo.hits("disk full")[0]["ordinal"] == 900
    assert 0 < hippo.json("ingest")["vectors"] < 971
    assert hippo.json("ingest")["vectors"] == 0


def test_an_unknown_encoding_is_named(hippo):
    hippo.write(".hippo/hippo.toml", 'token_encoding = "o200k_bas"')
    assert "did you mean 'o200k_base'" in hippo.run("context", "--task", "x", code=1).stderr


def test_an_encoder_gets_the_prefixes_of_its_family(hippo, encoder_folder):
    hippo.configure(encoder=str(encoder_folder.rename(hippo.scratch / "e5-small")))
    Claude(hippo).user("Move the date helpers.").user("The storage volume ran out of space.").user("Bump the version.")
    first = hippo.run("ingest")
    assert "3 new vectors" in first.stdout and "words alone" not in first.stderr
    assert "query:" in (hippo.home / "vectors/state.json").read_text()
    assert hippo.hits("disk full")[0]["ordinal"] == 1


def test_a_folder_can_name_its_prefixes(hippo, encoder_folder):
    hippo.configure(encoder=str(encoder_folder))
    Claude(hippo).user("Move the date helpers.").user("The storage volume ran out of space.")
    hippo.run("ingest")
    plain = hippo.hits("disk full")
    prompts = {"prompts": {"query": "question: ", "document": "text: "}}
    (encoder_folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    assert hippo.json("ingest")["vectors"] == 2
    prefixed = hippo.hits("disk full")
    assert prefixed[0]["ordinal"] == 1 and prefixed[0]["score"] != plain[0]["score"]


def test_a_folder_with_no_onnx_file_is_named_and_words_rank(hippo, encoder_folder):
    (encoder_folder / "model.onnx").rename(encoder_folder / "model.safetensors")
    hippo.configure(encoder=str(encoder_folder))
    Claude(hippo).user("The relay was stuck.")
    (line,) = hippo.run("ingest").stderr.splitlines()
    assert str(encoder_folder) in line and "no ONNX file" in line and "using words alone" in line
    assert len(hippo.hits("stuck relay")) == 1


@pytest.mark.parametrize(
    ("status", "others", "reason"),
    [
        (404, 404, "no ONNX file"),
        (403, 403, "no ONNX file"),
        (403, 404, "download failed"),
        (400, 400, "download failed"),
    ],
)
def test_a_repository_with_no_onnx_file_is_told_from_a_failing_hub(hippo, encoder_folder, status, others, reason):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(status if "quantized" in self.path else others)

    repository = hippo.scratch / "hub/hub/models--kiln--encoder"
    shutil.copytree(encoder_folder, repository / "snapshots/1", ignore=shutil.ignore_patterns("*.onnx"))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("1")
    hippo.configure(encoder="kiln/encoder")
    Claude(hippo).user("The relay was stuck.")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        env |= {"HF_HOME": hippo.scratch / "hub", "XDG_CACHE_HOME": hippo.scratch / "cache", "HF_HUB_OFFLINE": ""}
        assert reason in hippo.run("ingest", env=env).stderr
        hub.shutdown()


def test_notes_keep_their_floor_with_prefixes(hippo, encoder_folder):
    make_workspace(hippo).configure(encoder=str(encoder_folder.rename(hippo.scratch / "e5-small")), token_encoding="")
    assert hippo.json("search", "the oven will not heat up since the blackout")["notes"][0]["path"] == "notes/relay.md"
    assert hippo.json("context", "--task", "translate this poem into French")["notes"] == []
