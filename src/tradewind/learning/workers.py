"""The thread pool that runs the CPU kernels, which release the GIL."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import chain, pairwise
from typing import Any

import torch
from torch import Tensor

from tradewind.learning.kernels import kernels_enabled
from tradewind.learning.memory import memory_recycled
from tradewind.threads import borrowed

Spans = Iterator[tuple[int, int]]
"""Ranges (begin, end) of task numbers, from an iterator that several threads share."""

# The number of threads that torch had when the current `kernel_session` began, or 0 outside one.
_session_threads: ContextVar[int] = ContextVar("kernel threads", default=0)
_thread_count_lock = threading.Lock()


def _limit_torch_to_one_thread() -> int:
    """Limit torch's operations in this thread to one core, and return how many they had."""
    with _thread_count_lock:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        # That also changed the default for threads that start later. Setting the count from a
        # throwaway thread restores the default without affecting this thread.
        other = threading.Thread(target=torch.set_num_threads, args=(threads,))
        other.start()
        other.join()
    return threads


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return the pool of the process with this id. Threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), "tradewind-kernel", _limit_torch_to_one_thread)


@contextmanager
def kernel_session() -> Iterator[None]:
    """Give the calling thread's cores to the kernels, and recycle their memory, in a `with` block.

    Torch is limited to one thread meanwhile, because its idle threads would busy-wait after each of
    its small operations and slow the kernels down. A nested session does nothing, and neither does
    one with the kernels off, where torch needs all its threads.
    """
    if _session_threads.get() or not kernels_enabled():
        yield
        return
    threads = _limit_torch_to_one_thread()
    token = _session_threads.set(threads)
    try:
        with memory_recycled():
            yield
    finally:
        _session_threads.reset(token)
        with _thread_count_lock:
            torch.set_num_threads(threads)


def in_parallel(work: Callable[[Spans], None], tasks: int) -> None:
    """Share tasks among as many threads as torch is allowed, including the calling thread.

    The threads take spans of tasks until none is left. Spans get shorter toward the end, so that a
    thread on a busy core does not keep the others waiting.

    Parameters
    ----------
    work
        Called once in each thread, with the shared iterator of spans.
    tasks
        The number of tasks.
    """
    threads = min(tasks, (_session_threads.get() or torch.get_num_threads()) + borrowed())
    ends = [0]
    while ends[-1] < tasks:
        ends.append(ends[-1] + math.ceil((tasks - ends[-1]) / (2 * threads)))
    # Threads can share a list's iterator, because the GIL makes each `next` atomic.
    spans = iter(list(pairwise(ends)))
    others = [_pool(os.getpid()).submit(work, spans) for _ in range(threads - 1)]
    try:
        work(spans)
    finally:
        # Even after an error, the other threads must finish before their arrays are reused.
        wait(others)
    for other in others:
        other.result()


def _map(function: Callable[[int], Any], tasks: int) -> list[Any]:
    """Return `function` of each task's number, computed in the pool."""
    results = [None] * tasks

    def work(spans: Spans) -> None:
        for span in spans:
            for task in range(*span):
                results[task] = function(task)

    in_parallel(work, tasks)
    return results


class _ParallelMap(torch.autograd.Function):
    """Gives each task a graph of its own, since autograd runs one graph in one thread on a CPU."""

    @staticmethod
    def forward(context: Any, function: Callable[..., Tensor], tasks: int, *flat: Tensor) -> Any:
        wanted = zip(flat, context.needs_input_grad[2:], strict=True)
        leaves = [tensor.detach().requires_grad_(needed) for tensor, needed in wanted]
        size = len(flat) // tasks
        context.inputs = [leaves[task * size : (task + 1) * size] for task in range(tasks)]
        call = torch.enable_grad()(lambda task: function(*context.inputs[task]))
        context.outputs = _map(call, tasks)
        return tuple(output.detach() for output in context.outputs)

    @staticmethod
    def backward(context: Any, *grad: Tensor) -> Any:
        _map(lambda task: context.outputs[task].backward(grad[task]), len(grad))
        return None, None, *(leaf.grad for leaf in chain(*context.inputs))


def parallel_map(
    function: Callable[..., Tensor], arguments: Sequence[Sequence[Tensor]]
) -> tuple[Tensor, ...]:
    """Apply a torch function to several sets of arguments in the pool, and its gradient likewise.

    The results do not depend on the number of threads.

    Parameters
    ----------
    function
        Takes tensors on the CPU, and returns one.
    arguments
        The tensors for each call, equally many in each.
    """
    return _ParallelMap.apply(function, len(arguments), *chain(*arguments))
