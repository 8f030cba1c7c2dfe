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
_ALL_CORES = -1  # as joblib spells it
_BYTES_IN_A_SEED = 6  # so that it stays exact as a float, which is how many read JSON's numbers


@dataclass(frozen=True)
class Workers:
    """Where tasks run: on so many of this machine's cores, or on a Dask scheduler's workers."""

    jobs: int | None = None  # all cores by default
    scheduler: str | None = None  # its address

    def __post_init__(self) -> None:
        if self.jobs is not None:
            whole_number("jobs", self.jobs, 1, cores.MAX_JOBS)

    def run[Task, Done](
        self, work: Callable[[Task], Done], tasks: Sequence[Task], doing: str
    ) -> Iterator[tuple[int, Done]]:
        """Yield each task's index and result as it ends. No result may depend on where it ran.

        `doing` names the work for whoever follows its progress.
        """
        cores_per_task = None
        if self.jobs is not None and tasks:
            cores_per_task = max(1, self.jobs // len(tasks))
        calls = [
            partial(_run_one, work, index, task, cores_per_task) for index, task in enumerate(tasks)
        ]
        progress.say(doing, 0)
        if self.scheduler:
            outcomes = on_cluster(self.scheduler, calls)
        else:
            outcomes = self._on_this_machine(calls)
        for n_done, outcome in enumerate(outcomes, start=1):
            progress.say(doing, n_done / len(tasks))
            yield outcome

    def run_in_order[Task, Done](
        self, work: Callable[[Task], Done], tasks: Sequence[Task], doing: str
    ) -> list[Done]:
        """Wait for all the tasks, and return their results in the tasks' order."""
        if not tasks:
            return []
        by_index = dict(self.run(work, tasks, doing))
        return [by_index[index] for index in range(len(tasks))]

    def _on_this_machine[Done](self, calls: Sequence[Callable[[], Done]]) -> Iterator[Done]:
        parallel = joblib.Parallel(
            n_jobs=self.jobs or _ALL_CORES,
            prefer="processes" if len(calls) >= _WORTH_PROCESSES else "threads",
            return_as="generator_unordered",
            max_nbytes=None,  # arrays are sent whole, and not as read-only files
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
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:_BYTES_IN_A_SEED])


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
