"""Run a command beside a stand-in for the Responses API: `scripted_api.py PORT ITEMS LOG COMMAND...`.

Each request is appended to LOG, and answered with the next of the JSON list ITEMS.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def serve(port, items, log):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with open(log, "a") as file:
                print(json.dumps(request), file=file)
            response = {"id": f"response-{len(items)}"}
            events = [
                {"type": "response.created", "response": response},
                {"type": "response.output_item.done", "item": items.pop(0)},
                {"type": "response.completed", "response": response},
            ]
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


if __name__ == "__main__":
    serve(int(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3])
    sys.exit(subprocess.call(sys.argv[4:]))
