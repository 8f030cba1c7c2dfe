"""Many independent tasks, on this machine's cores or on a Dask cluster."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial

import joblib

from bayes_coins import cores, progress
from bayes_coins.settings import Sampling
from bayes_coins.workflows.cluster import WorkersError, on_cluster
from em_baseline.checks import whole_number

_WORTH_PROCESSES = 40  # tasks; starting a process takes as long as some forty small fits


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # all cores by default
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None:
            whole_number("jobs", self.jobs, 1, cores.MAX_JOBS)

    def run[Task, Done](
        self, work: Callable[[Task], Done], tasks: Sequence[Task], doing: str
    ) -> Iterator[tuple[int, Done]]:
        """Yield each task's index and result as it ends. No result may depend on where it ran."""
        cores_each = self.jobs and max(1, self.jobs // max(1, len(tasks)))
        calls = [
            partial(_run_one, work, index, task, cores_each) for index, task in enumerate(tasks)
        ]
        progress.say(doing, 0)
        ended = (
            on_cluster(self.scheduler, calls) if self.scheduler else self._on_this_machine(calls)
        )
        for n_done, outcome in enumerate(ended, 1):
            progress.say(doing, n_done / len(tasks))
            yield outcome

    def run_in_order[Task, Done](
        self, work: Callable[[Task], Done], tasks: Sequence[Task], doing: str
    ) -> list[Done]:
        done = dict(self.run(work, tasks, doing)) if tasks else {}
        return [done[index] for index in range(len(tasks))]

    def _on_this_machine[Done](self, calls: Sequence[Callable[[], Done]]) -> Iterator[Done]:
        parallel = joblib.Parallel(
            n_jobs=self.jobs or -1,
            prefer="processes" if len(calls) >= _WORTH_PROCESSES else "threads",
            return_as="generator_unordered",
            max_nbytes=None,
        )
        try:
            with _one_blas_thread():
                yield from parallel(joblib.delayed(call)() for call in calls)
        except BrokenExecutor:
            raise WorkersError(
                "A worker process died, most often for lack of memory; fewer --jobs need less."
            ) from None


def derived_seed(*parts: object) -> int:
    """Return a seed that depends on these values alone, and not on what else is being run."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:6])


def fastest(sampling: Sampling) -> Sampling:
    """For many fits `auto` means gibbs: it is right wherever NUTS is, and compiles nothing."""
    return replace(sampling, engine="gibbs") if sampling.engine == "auto" else sampling


def _run_one[Task, Done](
    work: Callable[[Task], Done], index: int, task: Task, n_cores: int | None
) -> tuple[int, Done]:
    # One BLAS thread everywhere, so that sums are taken in the same order.
    with cores.at_most(n_cores), _one_blas_thread(), progress.listening(None):
        return index, work(task)


def _one_blas_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = cores.thread_pools().limit(limits=1, user_api="blas")
    return limit
