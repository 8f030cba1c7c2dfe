"""How many cores the work in hand may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import ThreadpoolController

from em_baseline.checks import whole_number

MAX_JOBS = 1024
_limit: ContextVar[int] = ContextVar("cores", default=MAX_JOBS)


def usable() -> int:
    if hasattr(os, "sched_getaffinity"):
        return min(_limit.get(), len(os.sched_getaffinity(0)))
    return min(_limit.get(), os.cpu_count() or 1)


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
    return ThreadpoolController()
