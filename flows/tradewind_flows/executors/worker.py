"""A process that does tasks for the update, and that ends with it however that ends.

`multiprocessing` would either fork a process that has threads, or import the user's script again,
which repeats the update unless the script has a `__main__` guard. A worker is therefore a new
interpreter. All that it is told travels through a socket, so no secret is on its command line.
"""

import gc
import logging
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

import psutil

from tradewind.errors import TradewindError, debug_log, explain

if TYPE_CHECKING:
    from tradewind.progress import Report

_SECONDS_BETWEEN_REPORTS = 0.1


class Worker:
    """Starts a worker, without waiting for it.

    Parameters
    ----------
    environment
        Variables to set for it, besides this process's own.
    imports
        Modules to load before it is ready.
    """

    def __init__(self, environment: dict[str, str], imports: tuple[str, ...] = ()) -> None:
        import fsspec.config

        self._connection, theirs = Pipe()
        self._scratch = tempfile.mkdtemp(prefix="tradewind-worker-")
        self._sending = threading.Lock()
        # -P keeps the working folder off the path, where a user's file could shadow a library.
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), self._scratch]
        with theirs:
            # In a session of its own, it and all that it starts can be signalled as one group.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                env=os.environ | environment | {"TMPDIR": self._scratch},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._started = False
        self._send("start", sys.path, fsspec.config.conf, debug_log.level, imports)

    @property
    def pid(self) -> int:
        """Its process id."""
        return self._process.pid

    @property
    def exit_code(self) -> int | None:
        """None while it lives. Minus the number of the signal, if one ended it."""
        return self._process.poll()

    def is_ready(self) -> bool:
        """Whether it has finished its imports, or has died."""
        return self._started or self._connection.poll()

    def load(self, call: bytes) -> bool:
        """Hand it a task, and return whether it has all the code that the task refers to.

        Parameters
        ----------
        call
            The pickled function of a `Work`, and the URL of the root.
        """
        self._send("load", call)
        try:
            return bool(self._answer(lambda *_: None))
        except TradewindError:
            return False

    def run(self, device: str, threads: int, report: "Report") -> Any:
        """Have it do the task that it has loaded. Return the result, or raise `TradewindError`.

        Parameters
        ----------
        device
            Where networks run.
        threads
            The threads of BLAS and torch.
        report
            Takes the progress.
        """
        self._send("run", device, threads)
        return self._answer(report)

    def lend(self, cores: int) -> None:
        """Let its kernels use idle cores.

        Parameters
        ----------
        cores
            As for `tradewind.threads.lend`.
        """
        self._send("lend", cores)

    def terminate(self) -> None:
        """Send it SIGTERM, at which a simulation saves its state and any other task just ends."""
        self._process.terminate()

    def close(self, seconds: float = 0) -> None:
        """Kill it and all that it started, and delete its temporary files.

        Parameters
        ----------
        seconds
            How long to wait first, for it to end after `terminate`.
        """
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
        finally:
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses an empty group
                os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _send(self, *message: Any) -> None:
        with self._sending, suppress(OSError):  # `_answer` reports its death
            self._connection.send(message)

    def _answer(self, report: "Report") -> Any:
        while True:
            match self._receive():
                case ("ready",):
                    self._started = True
                case "progress", done, most:
                    report(done, most)
                case "log", name, level, text:
                    logging.getLogger(name).log(level, "%s", text)
                case "error", message:
                    raise TradewindError(message)
                case "result", result:
                    return result

    def _receive(self) -> tuple:
        with suppress(EOFError, OSError):
            # A process that it forked could keep the socket open after its death.
            while not self._connection.poll(0.5) and self.exit_code is None:
                pass
            if self._connection.poll():
                return self._connection.recv()
        code = self._process.wait()
        cause = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        advice = "It may have run out of memory" if code == -signal.SIGKILL else "Run again"
        raise TradewindError(f"its process ended with {cause}. {advice}.")


def resident_bytes(pid: int) -> int:
    """Return the memory that a process holds, or zero if it has ended.

    Parameters
    ----------
    pid
        Its process id.
    """
    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0


class _Parent(logging.Handler):
    """The worker's end of the socket. As a log handler, it passes each record on."""

    def __init__(self, connection: Connection, scratch: str) -> None:
        super().__init__()
        self._connection, self._scratch = connection, scratch
        self._sending, self._reported = threading.Lock(), 0.0
        self.orders: SimpleQueue[tuple] = SimpleQueue()

    def listen(self) -> None:
        """Runs in a thread. The system closes the socket when the parent ends, even by SIGKILL."""
        with suppress(EOFError, OSError):
            while True:
                match self._connection.recv():
                    case "lend", cores:
                        import_module("tradewind.threads").lend(cores)
                    case order:
                        self.orders.put(order)
        shutil.rmtree(self._scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)

    def send(self, *message: Any) -> None:
        with self._sending, suppress(ConnectionError):  # `listen` is about to end the process
            self._connection.send(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", record.name, record.levelno, self.format(record))

    def report(self, done: int, most: int) -> None:
        if time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self.send("progress", done, most)


def _serve(parent: _Parent) -> None:
    threading.Thread(target=parent.listen, daemon=True).start()
    _, sys.path[:], storage_options, debugging, imports = parent.orders.get()
    gc.set_threshold(50_000, 20, 100)  # as the console script does, to speed up the imports
    import fsspec.config

    from tradewind.progress import log
    from tradewind.store.root import Root
    from tradewind.threads import limited_to

    for module in ("tradewind_flows.scheduler.tasks", *imports):
        import_module(module)
    fsspec.config.conf.update(storage_options)
    log.handlers, log.propagate = [parent], False
    log.setLevel(logging.INFO)
    debug_log.setLevel(debugging or logging.INFO)  # it reaches the parent through `log`
    parent.send("ready")
    while True:
        try:
            match parent.orders.get():
                case "load", pickled:
                    call, url = pickle.loads(pickled)
                    root = Root(url)
                    parent.send("result", True)
                case "run", device, threads:
                    with limited_to(threads):
                        parent.send("result", call(root, device, parent.report))
        except Exception as error:
            parent.send("error", explain(error))


if __name__ == "__main__":
    os.set_inheritable(descriptor := int(sys.argv[1]), False)
    _serve(_Parent(Connection(descriptor), sys.argv[2]))
