"""Prefect's embedded server, in a process that ends with its parent however that ends.

Prefect stops its own at exit, which neither SIGTERM nor SIGKILL reaches. This one watches a pipe
from its parent, which the operating system closes in any case.
"""

import gc
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from queue import SimpleQueue
from typing import Self

from tradewind.errors import TradewindError

_SECONDS_TO_START = 180
_SECONDS_TO_STOP, _SECONDS_TO_FINISH = 2, 30
"""How long it may take to store what it has received, after an interruption and otherwise."""
_SETTINGS = {
    "PREFECT_UI_ENABLED": "0",
    # Listing every kind of block is for the UI, and imports all of Prefect's integrations.
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "0",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "0",
    # Automations are for a server that stays up. Their clients would build two more applications.
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "0",
    # One by one, it would still be storing the states of quick tasks when the update ends.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
}


class EmbeddedServer:
    """The server's process. Use it as a context manager, and call `start` if it is needed.

    It begins its imports at once, which takes seconds, but serves and stores nothing until then.
    """

    def __enter__(self) -> Self:
        self._port = 0
        # -P keeps the working folder off the path, where a user's file could shadow a library.
        command = [sys.executable, "-P", "-m", __name__]
        # In a session of its own it outlasts Ctrl-C, so that the flow can still report its end.
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True
        )
        return self

    def start(self) -> None:
        """Have it serve on a free loopback port, without waiting."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `url` reports its death
            self._process.stdin.write(f"{self._port}\n".encode())

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._port:
            self._process.kill()
        interrupted = kind and not issubclass(kind, Exception)
        self._process.communicate(b"" if interrupted else b"finish")

    def has_settled(self) -> bool:
        """Whether it answers, or never will."""
        return self._process.poll() is not None or _answers(self._port)

    def url(self) -> str:
        """Wait until it answers, and return the URL of its API."""
        deadline = time.monotonic() + _SECONDS_TO_START
        while not _answers(self._port):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise TradewindError(
                    "Prefect's embedded server did not start. Check that PREFECT_HOME, by default "
                    "~/.prefect, can be written and has space."
                )
            time.sleep(0.05)
        return f"http://127.0.0.1:{self._port}/api"


def _answers(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError, HTTPException):
        connection.request("GET", "/api/health")
        with connection.getresponse() as reply:
            return reply.status == 200
    return False


def _serve() -> None:
    import uvicorn

    def application() -> object:
        return create_app(ephemeral=True, final=True)

    server = uvicorn.Server(uvicorn.Config(application, factory=True, log_level="critical"))
    ports: SimpleQueue[int] = SimpleQueue()

    def follow_parent() -> None:
        if port := sys.stdin.readline():
            ports.put(int(port))
        seconds = _SECONDS_TO_FINISH if sys.stdin.read() else _SECONDS_TO_STOP
        server.should_exit = True
        time.sleep(seconds if server.started else 0)
        os._exit(0)

    threading.Thread(target=follow_parent, daemon=True).start()
    os.environ.update(_SETTINGS)
    gc.disable()  # searching its imports for cycles would take a quarter of the time
    from prefect.server.api.server import create_app

    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    server.config.host, server.config.port = "127.0.0.1", ports.get()
    server.run()
    os._exit(0)  # the update waits for this, and tidying up the interpreter takes a second


if __name__ == "__main__":
    _serve()
