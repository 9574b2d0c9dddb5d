"""A stand-in for Anthropic's API on loopback, with which Claude Code's sandbox is tried at no cost."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def asking_to_run(command: str) -> Iterator[str]:
    """The address of a server that answers every request with a call of the Bash tool."""
    usage = {"input_tokens": 0, "output_tokens": 0}
    message = {"id": "trial", "type": "message", "role": "assistant", "model": "none", "content": [], "usage": usage}
    arguments = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    events: dict[str, dict[str, object]] = {
        "message_start": {"message": message},
        "content_block_start": {"index": 0, "content_block": {"type": "tool_use", "id": "trial", "name": "Bash"}},
        "content_block_delta": {"index": 0, "delta": arguments},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "tool_use"}, "usage": usage},
        "message_stop": {},
    }
    body = "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items())

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
