"""Flows and tasks that show Prefect no secret: not in a parameter, an error or a traceback."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, task
from prefect.cache_policies import NO_CACHE
from prefect.logging.handlers import APILogHandler

from tradewind.errors import TradewindError, explain
from tradewind.progress import log
from tradewind.redaction import redact_settings

P = ParamSpec("P")
R = TypeVar("R")


class _Flow(Flow[P, R]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        shown = super().serialize_parameters(parameters)
        return redact_settings(shown)


def redacting_flow(name: str, **options: Any) -> Callable[[Callable[P, R]], Flow[P, R]]:
    def decorate(function: Callable[P, R]) -> Flow[P, R]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            with _sending_logs():
                return _concealing(lambda: function(*args, **kwargs))

        return _Flow(run, name=name, persist_result=False, **options)

    return decorate


def as_task(name: str, work: Callable[[], R]) -> R:
    """The store is the only cache: Prefect keeps no result and sees no argument."""

    @task(name=name, cache_policy=NO_CACHE, persist_result=False)
    def step() -> R:
        return _concealing(work)

    return step()


def _concealing(work: Callable[[], R]) -> R:
    """An error keeps where it arose. It loses its causes, which may name secret addresses."""
    try:
        return work()
    except Exception as error:
        shown = error if isinstance(error, TradewindError) else TradewindError()
        shown.args = (explain(error),)
        raise shown.with_traceback(error.__traceback__) from None


@contextmanager
def _sending_logs() -> Iterator[None]:
    """Show our log in the flow run's, for as long as it lasts."""
    sending = any(isinstance(handler, APILogHandler) for handler in log.handlers)
    handler = logging.NullHandler() if sending else APILogHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
