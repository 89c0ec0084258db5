"""Real servers on loopback."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        path = urlsplit(self.path).path
        self.server.requests.append((self.command, path))
        route = self.server.routes.get(path)
        if route is None or (reply := route(self)) is None:
            return super().send_head()
        status, headers, body = reply
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
        return None

    def log_message(self, *_):
        pass


@contextmanager
def serve(folder, handler=Handler):
    """Serve a folder over HTTP.

    `requests` lists each (method, path). `routes` maps a path to a function of the handler that
    returns (status, headers, body), or None to serve the file.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=str(folder)))
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.requests, server.routes = [], {}
    thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
