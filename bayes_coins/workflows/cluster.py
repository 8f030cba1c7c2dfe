"""Tasks on a Dask cluster. Not through joblib, which loses arguments when a worker stops."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from functools import partial
from typing import Any

from bayes_coins import progress
from em_baseline.checks import InputError

_SECONDS_TO_CONNECT = 10  # after which the address is taken to be wrong
_SECONDS_WITHOUT_WORKERS = 30  # long enough for workers to start, or to restart
_SECONDS_BETWEEN_LOOKS = 0.1  # at the cluster, while waiting for a result


class WorkersError(InputError):
    """The work could not be finished where it was sent."""


def on_cluster[Done](address: str, calls: Sequence[Callable[[], Done]]) -> Iterator[Done]:
    """Run the calls on the workers of this scheduler, and yield each result as it ends."""
    try:
        import distributed
        from distributed.protocol.pickle import dumps
    except ImportError:
        raise InputError(
            "--scheduler needs Dask; install bayes-coins with its dask extra."
        ) from None
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None

    # A local function travels as code, so only the workers need bayes-coins, and not the scheduler.
    def unpack_and_call(packed: bytes) -> Any:
        import pickle

        return pickle.loads(packed)()

    try:
        with client:
            futures = [
                client.submit(partial(unpack_and_call, dumps(call)), pure=False) for call in calls
            ]
            ending = distributed.as_completed(futures, loop=client.loop)
            while not ending.is_empty():
                _wait_until(ending.has_ready, client, address)
                future = next(ending)
                yield _fetched(future, client, address)
                future.release()
    except ImportError as error:
        raise WorkersError(
            f"A worker of the Dask cluster at {address} cannot run this ({error}); install the "
            "same version of bayes-coins on every worker."
        ) from None
    except distributed.KilledWorker:
        raise WorkersError(
            f"One fit stopped several workers of the Dask cluster at {address}, perhaps for lack "
            "of memory."
        ) from None
    except OSError, CancelledError:
        raise WorkersError(f"The Dask scheduler at {address} stopped answering.") from None


def _fetched(future: Any, client: Any, address: str) -> Any:
    """Fetch a result, while watching that the cluster still has workers.

    A result is lost with its worker, and is then worked out again only if another is left.
    """
    fetching = asyncio.run_coroutine_threadsafe(
        client.gather(future, asynchronous=True), client.loop.asyncio_loop
    )

    def has_arrived() -> bool:
        wait([fetching], timeout=_SECONDS_BETWEEN_LOOKS)
        return fetching.done()

    try:
        _wait_until(has_arrived, client, address)
        return fetching.result()
    finally:
        fetching.cancel()


def _wait_until(is_ready: Callable[[], bool], client: Any, address: str) -> None:
    """Wait for as long as the scheduler answers, and is not left without workers."""
    last_had_workers = time.monotonic()
    while not is_ready():
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        if client.status != "running":
            raise ConnectionError
        if client.nthreads():
            last_had_workers = time.monotonic()
        elif time.monotonic() - last_had_workers > _SECONDS_WITHOUT_WORKERS:
            raise WorkersError(
                f"The Dask scheduler at {address} has had no workers for "
                f"{_SECONDS_WITHOUT_WORKERS} seconds; start some, and run this again."
            )
        else:
            progress.say("Waiting for the Dask cluster, which has no workers")
