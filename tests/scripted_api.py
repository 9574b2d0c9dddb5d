"""Run a command beside a stand-in for a model's API: `scripted_api.py PORT STEPS LOG COMMAND...`.

It speaks OpenAI's Responses and Chat Completions, Anthropic's Messages, and Gemini's API. Each request, unless it only
asks for a title, is appended to LOG, and answered with the next of the JSON list STEPS: a text to say, or
`[tool, arguments]` to call. A third item claims that so many tokens were read, which can bring on a compaction.
A step `{"status": 401, "error": {...}}` fails that request and every later one.
"""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tokens_read(step, usual):
    return step[2] if isinstance(step, list) and step[2:] else usual


def responses(step, call_id):
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    elif isinstance(step[1], str):
        item = {"type": "custom_tool_call", "call_id": call_id, "name": step[0], "input": step[1]}
    else:
        namespace, _, name = step[0].rpartition(".")
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(step[1])}
        if namespace:
            item["namespace"] = namespace
    read = tokens_read(step, 900)
    usage = {"input_tokens": read, "input_tokens_details": {"cached_tokens": 200}, "output_tokens": 100}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id, "usage": {**usage, "total_tokens": read + 100}}},
    ]


def chat(step, call_id):
    if isinstance(step, str):
        delta, reason = {"content": step}, "stop"
    else:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        delta = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
        reason = "tool_calls"
    chunk = {"id": call_id, "object": "chat.completion.chunk", "created": 1, "model": "m"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [
        {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


def gemini(step, call_id):
    part = {"text": step} if isinstance(step, str) else {"functionCall": {"name": step[0], "args": step[1]}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def messages(step, call_id):
    if isinstance(step, str):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        block = {"type": "tool_use", "id": call_id, "name": step[0], "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}, "tool_use"
    usage = {"input_tokens": tokens_read(step, 700), "cache_read_input_tokens": 200, "output_tokens": 100}
    message = {"id": call_id, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def serve(port, steps, log):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            api = responses if "input" in request else chat if "messages" in request else gemini
            if self.path.startswith("/v1/messages"):
                api = messages
            step = "A title"  # what a request without tools asks for
            if api in (responses, messages) or request.get("tools"):
                step = steps[0] if steps else {"status": 400, "error": {"message": "the script has no more steps"}}
                with open(log, "a") as file:
                    print(json.dumps(request), file=file)
                if isinstance(step, dict):
                    self.send_response(step["status"])
                    self.send_header("Content-Type", "application/json")
                    self.end_headers()
                    self.wfile.write(json.dumps({"type": "error", "error": step["error"]}).encode())
                    return
                steps.pop(0)
            self.send_response(200)
            if self.path.endswith(":generateContent"):  # Gemini CLI asks for a summary without streaming
                self.end_headers()
                self.wfile.write(json.dumps(api(step, "")[0]).encode())
                return
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in api(step, f"call_{uuid.uuid4().hex}"):
                name = f"event: {event['type']}\n" if api is messages else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            if api is chat:
                self.wfile.write(b"data: [DONE]\n\n")

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


if __name__ == "__main__":
    serve(int(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3])
    sys.exit(subprocess.call(sys.argv[4:]))
