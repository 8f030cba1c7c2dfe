"""Many independent tasks, on this machine's cores or on a Dask cluster."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import joblib
import numpy as np
from scipy.special import logsumexp
from threadpoolctl import ThreadpoolController

from bayes_coins import progress
from bayes_coins.settings import Sampling
from em_baseline.checks import InputError, whole_number

_WORTH_PROCESSES = 40  # tasks; starting a process takes as long as some forty small fits
_MAX_JOBS = 1024
_SECONDS_TO_CONNECT = 10


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # all cores by default
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None:
            whole_number("jobs", self.jobs, 1, _MAX_JOBS)

    def run[Task, Done](
        self, work: Callable[[Task], Done], tasks: Sequence[Task], doing: str
    ) -> Iterator[tuple[int, Done]]:
        """Yield each task's index and result as it ends. No result may depend on where it ran."""
        call = partial(_run_one, work)
        progress.say(doing, 0)
        ended = self._on_dask(call, tasks) if self.scheduler else self._on_joblib(call, tasks)
        for n_done, outcome in enumerate(ended, 1):
            progress.say(doing, n_done / len(tasks))
            yield outcome

    def run_in_order[Task, Done](
        self, work: Callable[[Task], Done], tasks: Sequence[Task], doing: str
    ) -> list[Done]:
        done = dict(self.run(work, tasks, doing)) if tasks else {}
        return [done[index] for index in range(len(tasks))]

    def _on_joblib[Task, Done](
        self, call: Callable[[int, Task], Done], tasks: Sequence[Task]
    ) -> Iterator[Done]:
        # ArviZ leaves JAX, where it is installed, to load at SciPy's first look. Before Python
        # 3.12.3 that is not safe on threads, so it happens here.
        logsumexp(np.zeros(2))
        parallel = joblib.Parallel(
            n_jobs=self.jobs or -1,
            prefer="processes" if len(tasks) >= _WORTH_PROCESSES else "threads",
            return_as="generator_unordered",
            max_nbytes=None,
        )
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield from parallel(joblib.delayed(call)(*task) for task in enumerate(tasks))

    def _on_dask[Task, Done](
        self, call: Callable[[int, Task], Done], tasks: Sequence[Task]
    ) -> Iterator[Done]:
        # Not through joblib, which scatters arguments: those are lost with a worker that stops.
        try:
            import distributed
        except ImportError:
            raise InputError(
                "--scheduler needs Dask; install bayes-coins with its dask extra."
            ) from None
        try:
            client = distributed.Client(
                self.scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self.scheduler}: {error}") from None
        with client:
            futures = [client.submit(partial(call, *task), pure=False) for task in enumerate(tasks)]
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
                future.release()


def derived_seed(*parts: object) -> int:
    """Return a seed that depends on these values alone, and not on what else is being run."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:6])


def fastest(sampling: Sampling) -> Sampling:
    """For many fits `auto` means gibbs: it is right wherever NUTS is, and compiles nothing."""
    return replace(sampling, engine="gibbs") if sampling.engine == "auto" else sampling


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _run_one[Task, Done](work: Callable[[Task], Done], index: int, task: Task) -> tuple[int, Done]:
    # One BLAS thread everywhere, so that sums are taken in the same order.
    with progress.listening(None), _thread_pools().limit(limits=1, user_api="blas"):
        return index, work(task)
