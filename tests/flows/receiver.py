"""A stand-in on loopback for a chat's webhook. It also answers what is sent to it as a proxy."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "T000/hook-secret"


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.address}/{SECRET}"
        self.calls, self.taken = [], []
        self.reply = lambda payload: (204, {})

    def script(self, *replies):
        """Gives these replies, and then takes everything."""
        queue = iter(replies)
        self.reply = lambda payload: next(queue, (204, {}))

    @property
    def events(self):
        return [payload["event"] for payload in self.taken]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.calls.append(self)
        status, headers = self.server.reply(payload)
        if status is None:
            return
        if status < 300:
            self.server.taken.append(payload)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

    def do_PUT(self):
        self.do_POST()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
        yield receiver
        receiver.shutdown()
