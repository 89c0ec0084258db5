"""A proxy on loopback between the client and a test's own S3 server."""

import os
import socket
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from tests.buckets import reaching
from tests.servers import serve

_BUSY = b"<Error><Code>ServiceUnavailable</Code><Message>Try again</Message></Error>"


class _Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, *arguments, directory):
        super().__init__(*arguments)

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        fault = self.server.fault(self.command, self.path)
        if fault == "503":
            status, headers, reply = 503, {"Content-Length": len(_BUSY)}, _BUSY
        elif self.server.refuses_quotes and self.command == "PUT" and '"' in self._condition():
            status, headers, reply = 412, {}, b"<Error><Code>PreconditionFailed</Code></Error>"
        else:
            sent = {name: value for name, value in self.headers.items() if name != "Expect"}
            with closing(HTTPConnection(self.server.target)) as server:
                server.request(self.command, self.path, body, sent)
                response = server.getresponse()
                status, headers, reply = response.status, dict(response.headers), response.read()
        if fault == "lost reply":
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        if self.command != "HEAD":
            headers["Content-Length"] = len(reply)
        self.send_response_only(status)
        for name in headers.keys() - {"Connection", "Transfer-Encoding"}:
            self.send_header(name, str(headers[name]))
        self.end_headers()
        self.wfile.write(reply * (self.command != "HEAD"))

    def _condition(self):
        return self.headers.get("If-Match", "")

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass


@contextmanager
def proxied(url):
    """Send this process's S3 requests through a proxy, and yield it.

    `fault(method, path)` may return "503" or "lost reply". `requests` lists each (method, path).
    With `refuses_quotes`, a write whose `If-Match` is in quotes fails, as on Ceph.
    """
    with serve(".", _Forward) as proxy:
        proxy.socket.listen(128)
        proxy.target, proxy.fault = urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc, lambda *_: None
        proxy.refuses_quotes = False
        with reaching(url, {"AWS_ENDPOINT_URL": proxy.url}):
            yield proxy
