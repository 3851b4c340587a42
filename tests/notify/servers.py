"""Real servers on loopback, to deliver to."""

import email
import email.policy
import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Mailbox:
    def __init__(self):
        self.port = free_port()
        self.url = f"mailto://127.0.0.1:{self.port}?from=monitor@example.org&to=auditor@example.org"
        self.mails, self.replies, self.unknown, self.envelopes = [], [], set(), []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.replies:
            return self.replies.pop(0)
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.envelopes += envelope.rcpt_tos
        return "250 OK"


@contextmanager
def mail_server():
    box = Mailbox()
    controller = Controller(box, hostname="127.0.0.1", port=box.port)
    controller.start()
    try:
        yield box
    finally:
        controller.stop()


class Web(ThreadingHTTPServer):
    """Answers with `statuses` first, then with `status`. While `mood` is set, it hangs or drips."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.host}/hook"
        self.posts, self.gets, self.statuses = [], [], []
        self.status, self.mood, self.calls = 200, None, 0
        self.delay, self.retry_after, self.times = 0, None, []
        self.called, self.closing = threading.Event(), threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(self.server.gets, self.path)

    def do_POST(self):
        self._answer(
            self.server.posts, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )

    def _answer(self, accepted, request):
        web, mood = self.server, self.server.mood
        web.calls += 1
        web.called.set()
        web.times.append(time.monotonic())
        web.closing.wait(web.delay)
        if mood:
            with suppress(OSError):
                while not web.closing.wait(0.05):
                    self.wfile.write(b"H" if mood == "drips" else b"")
            return
        status = web.statuses.pop(0) if web.statuses else web.status
        if status == 200:
            accepted.append(request)
        self.send_response(status)
        if web.retry_after:
            self.send_header("Retry-After", web.retry_after)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    with Web() as web:
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield web
        finally:
            web.closing.set()
            web.shutdown()
