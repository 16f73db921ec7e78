"""A scripted endpoint with OpenAI's chat API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def calls(*pairs):
    made = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for n, (name, arguments) in enumerate(pairs)
    ]
    return {"content": None, "tool_calls": made}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        answer = self.server.script(request)
        status = answer if isinstance(answer, int) else 200
        message = {"role": "assistant"} | (answer if isinstance(answer, dict) else {"content": str(answer)})
        self.send_response(status)
        for header in (
            ("content-type", "application/json"),
            ("retry-after-ms", "1"),
            ("location", self.server.url + "/elsewhere"),
        ):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}).encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    """`script` takes a request, and returns text, a message, or an HTTP status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests, self.script = f"http://127.0.0.1:{self.server_port}/v1", [], None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
