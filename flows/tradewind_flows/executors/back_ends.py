"""Choosing the executors of an update, and letting its work begin before its flow run does."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import Context, ContextVar, copy_context
from functools import partial
from typing import Any

from prefect.logging.handlers import APILogHandler

from tradewind.config import Config
from tradewind.engine.job import Start
from tradewind.progress import log
from tradewind.store.root import Root
from tradewind_flows.executors.local import LocalExecutor
from tradewind_flows.scheduler.executor import Executor, Launch
from tradewind_flows.scheduler.scheduler import Scheduler
from tradewind_flows.scheduler.steps import Step

_head_start: ContextVar[tuple[Scheduler, "_Backlog"]] = ContextVar("head start")


def run_steps(
    path: str,
    config: Config,
    root: Root,
    launch: Launch,
    may_start: Start,
    containers: Executor | None = None,
) -> Scheduler:
    """Run an update's steps inside its flow run, or finish those that `head_start` has begun.

    Parameters
    ----------
    path
        The YAML file, or the reference to a deployed one.
    config, root
        That configuration and its store.
    launch
        Shows each step as a Prefect task.
    may_start
        The most restricted kind of job that it starts.
    containers
        The executor of a Prefect pool, in a deployed update.
    """
    if begun := _head_start.get(None):
        scheduler, backlog = begun
        backlog.hand_to(launch)
        return scheduler.run()
    with _scheduler(path, config, root, launch, may_start, containers) as scheduler:
        return scheduler.run()


@contextmanager
def head_start(path: str, config: Config, root: Root, may_start: Start) -> Iterator[Scheduler]:
    """Yield the scheduler that the flow will use in the block. It can work before the flow starts.

    Parameters
    ----------
    path, config, root, may_start
        As for `run_steps`.
    """
    with ExitStack() as stack:
        log.addHandler(backlog := _Backlog())
        stack.callback(log.removeHandler, backlog)
        scheduler = stack.enter_context(_scheduler(path, config, root, backlog, may_start, None))
        stack.callback(_head_start.reset, _head_start.set((scheduler, backlog)))
        yield scheduler


@contextmanager
def _scheduler(
    path: str,
    config: Config,
    root: Root,
    launch: Launch,
    may_start: Start,
    containers: Executor | None,
) -> Iterator[Scheduler]:
    settings = config.local
    if containers and not settings.processes:  # a pod sees all its node's cores, but has few
        settings = settings.model_copy(update={"processes": 1})
    with ExitStack() as stack:
        if config.slurm and not containers:
            from tradewind_flows.executors.slurm import SlurmExecutor

            containers = stack.enter_context(SlurmExecutor(path, config, root, launch))
        device = "cpu" if containers else config.device
        local = stack.enter_context(LocalExecutor(settings, root, device, launch))
        yield Scheduler(config, root, launch, may_start, containers, local)


class _Backlog(logging.Handler):
    """A `Launch` and a log handler, which keep what happens until there is a flow run to tell."""

    def __init__(self) -> None:
        super().__init__()
        self._records: list[logging.LogRecord] = []
        self._flow: tuple[Context, Launch] | None = None
        self._ended: list[tuple[Step, Exception | None]] = []
        self._telling = threading.Lock()

    def __call__(self, step: Step, work: Callable[[], Any]) -> Any:
        if self._flow:
            context, launch = self._flow
            return context.copy().run(launch, step, work)
        try:
            result = work()
        except Exception as error:
            self._tell((step, error))
            raise
        self._tell((step, None))
        return result

    def emit(self, record: logging.LogRecord) -> None:
        self._records.append(record)

    def hand_to(self, launch: Launch) -> None:
        """Tell the flow run that calls this of the past. Later steps run as its tasks."""
        log.removeHandler(self)
        for handler in log.handlers:
            for record in self._records if isinstance(handler, APILogHandler) else ():
                handler.handle(record)
        self._tell(flow=(copy_context(), launch))

    def _tell(
        self, *ended: tuple[Step, Exception | None], flow: tuple[Context, Launch] | None = None
    ) -> None:
        with self._telling:
            self._ended += ended
            if not (flow := flow or self._flow):
                return
            context, launch = flow
            for step, error in self._ended:
                try:
                    context.copy().run(launch, step, partial(_replay, error))
                except Exception:
                    if not error:  # otherwise the scheduler has been given it already
                        raise
            self._ended, self._flow = [], flow


def _replay(error: Exception | None) -> None:
    if error:
        raise error
