"""Prefect's embedded server, in a process that ends with its parent however that ends.

Prefect stops its own at exit, which neither SIGTERM nor SIGKILL reaches. This one watches a pipe
from its parent, which the operating system closes in any case.
"""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException

from tradewind.errors import TradewindError

_SECONDS_TO_START = 180
_SECONDS_TO_STOP = 3


@contextmanager
def embedded_server() -> Iterator[str]:
    """Run the server on a free loopback port, and yield the URL of its API once that answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # -P keeps the working folder off the path, where a user's file could shadow a library.
    command = [sys.executable, "-P", "-m", __name__, str(port)]
    # In a session of its own it outlasts Ctrl-C, so that the flow can still report its end.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
        deadline = time.monotonic() + _SECONDS_TO_START
        while not _answers(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise TradewindError(
                    "Prefect's embedded server did not start. Check that PREFECT_HOME, by default "
                    "~/.prefect, can be written and has space."
                )
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/api"


def _answers(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError, HTTPException):
        connection.request("GET", "/api/health")
        with connection.getresponse() as reply:
            return reply.status == 200
    return False


def _serve(port: int) -> None:
    import uvicorn

    def application() -> object:
        from prefect.server.api.server import create_app

        return create_app(ephemeral=True, final=True)

    os.environ["PREFECT_UI_ENABLED"] = "0"
    options = uvicorn.Config(application, "127.0.0.1", port, factory=True, log_level="critical")
    server = uvicorn.Server(options)

    def follow_parent() -> None:
        while os.read(sys.stdin.fileno(), 1):
            pass
        server.should_exit = True
        time.sleep(_SECONDS_TO_STOP if server.started else 0)
        os._exit(0)

    threading.Thread(target=follow_parent, daemon=True).start()
    server.run()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
