"""Network file systems, managed laptops and proxies."""

import fcntl
import json
import os
import re
import socketserver
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import pytest
from dreams import SAID, Studio
from histories import ROOT

from hippo.system.files import locked

CODEX = os.environ.get("HIPPO_TEST_CODEX")
MANAGED_CLAUDE = """#!/bin/sh
case "$*" in *--strict-mcp-config*) echo "not allowed with a managed MCP config" >&2; exit 1;; esac
echo '{"result": "{\\"proposals\\": []}", "is_error": false}'
"""


def test_a_lock_is_taken_on_a_file_open_for_writing_as_nfs_demands(tmp_path):
    with locked(tmp_path / "lock") as file:
        assert fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR


def test_the_default_model_runs_where_a_company_manages_mcp(hippo):
    Studio(hippo).session().user(SAID)
    (hippo.home / "config.toml").write_text('encoder = ""\ntoken_encoding = ""\n')
    claude = hippo.write("bin/claude", MANAGED_CLAUDE + f"touch {hippo.cwd}/answered\n")
    claude.chmod(0o755)
    hippo.run("dream", env={"PATH": f"{claude.parent}:{os.defpath}"})
    assert (hippo.cwd / "answered").exists()


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_download_goes_through_a_socks_proxy(hippo, scheme):
    asked = []

    class Proxy(socketserver.BaseRequestHandler):
        """It plays the hub too, and has no such model."""

        def handle(self):
            for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                self.request.recv(512)
                self.request.sendall(reply)
            asked.append(self.request.recv(4096))
            self.request.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    hippo.configure(encoder="kiln/encoder", token_encoding="")
    hippo.write(".hippo/hippo.toml", "")
    hippo.write("notes/a.md", "# Firing\n")
    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_address[1]}"
        names = [spelt(f"{kind}_proxy") for kind in ("all", "http", "https") for spelt in (str.lower, str.upper)]
        env = dict.fromkeys(names, f"{scheme}://{address}") | {"no_proxy": "", "NO_PROXY": "", "HF_HUB_OFFLINE": ""}
        env |= {"HF_ENDPOINT": f"http://{address}", "HF_HOME": hippo.scratch, "XDG_CACHE_HOME": hippo.scratch}
        hippo.run("search", "firing", env=env)
        server.shutdown()
    assert any(b" /kiln/encoder/" in request for request in asked)


@pytest.mark.skipif(not CODEX, reason="opt-in: see test_live.py")
def test_the_codex_recipe_starts_none_of_the_users_servers(hippo):
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    recipe = tomllib.loads(re.search(r'model_command = \["codex".*?\]\n', docs, re.DOTALL)[0])["model_command"]
    provider = 'model_providers.s={name="s", base_url="http://127.0.0.1:8731/v1", wire_api="responses"}'
    hippo.codex.mkdir()
    (hippo.codex / "config.toml").write_text(f'[mcp_servers.mine]\ncommand = "touch"\nargs = ["{hippo.cwd}/started"]\n')
    reply = ["Fired."]

    def starts_a_server(arguments):
        command = [
            *("env", "-i", f"PATH={os.environ['PATH']}", f"HOME={os.environ['HOME']}", f"CODEX_HOME={hippo.codex}"),
            *("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"),
            *(sys.executable, Path(__file__).with_name("scripted_api.py"), "8731", json.dumps(reply), os.devnull),
            *(CODEX, *arguments[1:-1], "-m", "scripted", "-c", provider, "-c", 'model_provider="s"', "-"),
        ]
        result = subprocess.run(command, input="Fire.", cwd=hippo.cwd, capture_output=True, text=True, timeout=120)
        assert "Fired." in result.stdout, result.stderr
        return (hippo.cwd / "started").exists()

    assert not starts_a_server(recipe)
    assert starts_a_server([word for word in recipe if word != "--ignore-user-config"])
