"""Prefect flows and tasks that show Prefect no secret: not in a parameter, error or traceback."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, allow_failure, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogHandler
from prefect.states import State
from pydantic import TypeAdapter

from tradewind.errors import TradewindError, explain
from tradewind.progress import log
from tradewind.redaction import redact_settings
from tradewind_flows.scheduler.steps import Step

P = ParamSpec("P")
R = TypeVar("R")


class _Flow(Flow[P, R]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        # Prefect's own method would import FastAPI for this.
        plain = TypeAdapter(dict).dump_python(parameters, mode="json", fallback=lambda _: "?")
        return redact_settings(plain)


def redacting_flow(name: str, **options: Any) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Return a decorator like `prefect.flow`, which redacts the flow's parameters and errors.

    Parameters
    ----------
    name
        The flow's name in Prefect.
    **options
        Passed to `prefect.Flow`, such as its hooks.
    """

    def decorate(function: Callable[P, R]) -> Flow[P, R]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            with _sending_logs():
                return _redacting_errors(lambda: function(*args, **kwargs))

        return _Flow(run, name=name, persist_result=False, **options)

    return decorate


class PrefectTasks:
    """Runs each step as a Prefect task, with edges from the tasks of the steps that it reads.

    The store is the only cache: Prefect keeps no result and sees no argument.
    """

    def __init__(self) -> None:
        self._states: dict[str, State] = {}

    def __call__(self, step: Step, work: Callable[[], Any]) -> Any:
        """Call `work` inside a task that is named after `step`, and return its result."""
        # The result bypasses Prefect, which would search all of it again for each edge.
        results = []

        @task(name=step.name, cache_policy=NO_CACHE, persist_result=False)
        def run() -> None:
            results.append(_redacting_errors(work))

        # These tasks have ended, so `wait_for` only draws the edges. A failed one must not stop
        # this task: the scheduler has decided that it runs, on last good data or without an input.
        upstream = [allow_failure(self._states[n]) for n in step.depends_on if n in self._states]
        state = self._states[step.name] = run(wait_for=upstream, return_state=True)
        state.result()  # raises the error of a failed task
        return results[0]


def _redacting_errors(work: Callable[[], R]) -> R:
    """An error keeps its traceback. It loses its causes, which may name secret addresses."""
    try:
        return work()
    except Exception as error:
        shown = error if isinstance(error, TradewindError) else TradewindError()
        shown.args = (explain(error),)
        raise shown.with_traceback(error.__traceback__) from None


class _FlowLogHandler(APILogHandler):
    """Sends to the flow run that made it, also from a thread that began outside that run."""

    def __init__(self) -> None:
        super().__init__()
        self._flow_context = copy_context()

    def emit(self, record: logging.LogRecord) -> None:
        context = copy_context() if FlowRunContext.get() else self._flow_context.copy()
        context.run(super().emit, record)


@contextmanager
def _sending_logs() -> Iterator[None]:
    """Copy our log to the flow run's log, for as long as the run lasts."""
    sending = any(isinstance(handler, APILogHandler) for handler in log.handlers)
    handler = logging.NullHandler() if sending else _FlowLogHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
