"""Where a map runs: on threads, in worker processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import numpy as np

from corpus_engine.errors import HitcountError, InputError, SourceError
from corpus_engine.kernels.intrinsics import I64

Item = TypeVar("Item")
Result = TypeVar("Result")

_cancellation: ContextVar[Callable[[], bool] | None] = ContextVar("cancellation", default=None)

_POLL_SECONDS = 0.1
_CONNECT_SECONDS = 10
_WORKER_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",
    # Loky would take a shard's working memory for a leak, and restart the worker with a warning.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}
_DIED = (
    "a worker process died, perhaps for lack of memory. Try again, "
    "with fewer `jobs` if need be: a build reuses the finished shards."
)


def cores() -> int:
    """Return the number of cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def round_robin(count: int, ways: int) -> list[range]:
    """Share out the numbers below `count` in turn, into at most `ways` shares, none empty."""
    return [range(first, count, ways) for first in range(min(ways, count))]


class Cancelled(HitcountError):
    """The condition of `cancel_when` came true."""


@contextmanager
def cancel_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Make long work in this block raise `Cancelled` soon after `condition` returns true."""
    token = _cancellation.set(condition)
    try:
        yield
    finally:
        _cancellation.reset(token)


def check_cancelled() -> None:
    """Raise `Cancelled` if an enclosing `cancel_when` asks for it."""
    if (condition := _cancellation.get()) and condition():
        raise Cancelled("the work was cancelled")


def on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], stop: I64 | None = None
) -> list[Result]:
    """Call a function on each item, a thread for each. Kernels run without the GIL.

    A kernel cannot be interrupted, so long work takes a flag `stop`, and returns early once
    `stop[0]` is set. The caller then only waits, and sets the flag on Ctrl-C, on `cancel_when`,
    or if a thread fails. Without a flag, the caller works on the first item.
    """
    results: list[Any] = [None] * len(items)
    errors: list[Exception] = []
    flag = np.zeros(1, np.int64) if stop is None else stop

    def run(at: int) -> None:
        """Keep the result for one item, or else keep the error and tell the others to stop."""
        try:
            results[at] = function(items[at])
        except Exception as error:
            errors.append(error)
            flag[0] = 1

    started, own = [], [0] if stop is None and items else []
    try:
        for at in range(len(own), len(items)):
            thread = threading.Thread(target=run, args=[at])
            try:
                thread.start()
                started.append(thread)
            except RuntimeError:  # The process is at its limit of threads or of memory.
                own.append(at)
        for at in own:
            run(at)
        for thread in started:
            while thread.is_alive():
                thread.join(_POLL_SECONDS)
                check_cancelled()
    except BaseException:
        flag[0] = 1  # Each thread holds its own arguments, so it can be left to finish.
        raise
    if errors:
        raise errors[0]
    return results


class Workers(NamedTuple):
    """Something that runs tasks, and how many it runs at a time."""

    executor: Any
    """Has the `submit` of `concurrent.futures`. None does the work in this process."""
    size: int
    deaths: tuple[type[BaseException], ...] = ()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in order. Items are drawn only as fast as they are worked on."""
        if self.executor is None:
            yield from map(function, items)
            return
        pending: deque[Any] = deque()
        try:
            for item in items:
                pending.append(self.executor.submit(function, item))
                while pending and (len(pending) >= 2 * self.size or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except self.deaths as error:
            raise SourceError(_DIED) from error


@contextmanager
def threads(count: int) -> Iterator[Workers]:
    """Start worker threads. If the block fails, their next `check_cancelled` stops them."""
    from concurrent.futures import ThreadPoolExecutor

    ended = threading.Event()
    executor = ThreadPoolExecutor(count, initializer=_cancellation.set, initargs=(ended.is_set,))
    try:
        yield Workers(executor, count)
    finally:
        ended.set()
        executor.shutdown(cancel_futures=True)


@contextmanager
def processes(count: int) -> Iterator[Workers]:
    """Start Loky's worker processes, which do not fork, or run the caller's script again."""
    if count == 1:
        yield Workers(None, 1)
        return
    import loky

    executor = loky.ProcessPoolExecutor(
        count, initializer=_set_up_worker, initargs=[os.getpid()], env=_WORKER_SETTINGS
    )
    try:
        _start_workers(executor)
        yield Workers(executor, count, (loky.BrokenProcessPool,))
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise
    executor.shutdown()


def _start_workers(executor: Any) -> None:
    """Start the workers, holding Ctrl-C back from them until they are set up to ignore it."""
    if sys.platform != "win32":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # Starting it later would lift the mask.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            executor.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _set_up_worker(parent: int) -> None:
    """Make a worker process leave Ctrl-C to its parent, and not outlive it."""

    def watch() -> None:
        """End this process once its parent is gone."""
        while os.getppid() == first_parent:
            time.sleep(0.2)
        os._exit(1)

    # On Windows a launcher may stand between the two, and a parent's id never changes.
    first_parent = os.getppid() if os.name == "nt" else parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    """Connect to a Dask scheduler's workers. Dask gives a lost worker's tasks to the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            'a scheduler needs Dask. In the checkout, run pip install ".[dask]".'
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SourceError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _CONNECT_SECONDS)
        except TimeoutError:
            raise SourceError(f"the Dask scheduler at {address} has no workers") from None
        count = sum(client.nthreads().values())
        yield Workers(client.get_executor(pure=False), count, (KilledWorker,))
