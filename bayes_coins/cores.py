"""How many cores the work in hand may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import ThreadpoolController

from em_baseline.checks import whole_number

MAX_JOBS = 1024  # far more than a usual machine has, so it also stands for no limit

_limit: ContextVar[int] = ContextVar("cores", default=MAX_JOBS)


def usable() -> int:
    """Return how many cores this process has, or the limit of `at_most` if that is lower."""
    if hasattr(os, "sched_getaffinity"):
        available = len(os.sched_getaffinity(0))
    else:
        available = os.cpu_count() or 1
    return min(_limit.get(), available)


@contextmanager
def at_most(jobs: int | None) -> Iterator[None]:
    """Hold the samplers and BLAS to so many cores; None sets no limit."""
    if jobs is None:
        yield
        return
    token = _limit.set(whole_number("jobs", jobs, 1, MAX_JOBS))
    try:
        with thread_pools().limit(limits=usable(), user_api="blas"):
            yield
    finally:
        _limit.reset(token)


@cache
def thread_pools() -> ThreadpoolController:
    """Return the controller of BLAS's threads, which is slow to make and so is made once."""
    return ThreadpoolController()
