"""A stand-in for an OpenAI-compatible server, on loopback, that fails when told to."""

import json
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread


class ChatServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        # A fault is a status, "slow" or "garbage", by the number of the request.
        self.faults, self.answer = {}, lambda prompt: "[]"
        self.headers = []
        # A whole response, from the path and the body, in place of the usual one. Ollama's list.
        self.respond, self.tags = lambda path, body: None, None
        self.requests, self.active, self.most_active, self.lock = [], 0, 0, Lock()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200 if self.server.tags else 404, {"models": self.server.tags})

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            fault = server.faults.get(len(server.requests))
            server.requests.append(body | {"key": self.headers["Authorization"]})
            server.headers.append(str(self.headers))
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        time.sleep(3 if fault == "slow" else 0.01)
        if not (own := server.respond(self.path, body)):
            message = {"content": server.answer(body["messages"][-1]["content"])}
            own = 200, {"choices": [{"message": message, "finish_reason": "stop"}]}
        with server.lock:
            server.active -= 1
        error = fault if isinstance(fault, int) else 200, {"error": self.headers["Authorization"]}
        self.send(*(error if fault else own))

    def send(self, status, content):
        text = json.dumps(content).encode()
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(text)))
            self.send_header("Location", f"{self.server.url}/elsewhere")
            self.end_headers()
            self.wfile.write(text)

    def log_message(self, *arguments):
        pass


@contextmanager
def chat_server():
    with ChatServer() as server:
        Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
