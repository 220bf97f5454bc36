"""The benchmarks' one timer and table printer."""

import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
HITCOUNT = shutil.which("hitcount", path=Path(sys.executable).parent) or "hitcount"


class Row(NamedTuple):
    """A line of a table that sets our figure beside another."""

    work: str
    ours: str
    peer: str = ""
    theirs: str = ""
    ratio: str = ""


HEADER = ("Work", "hitcount", "Beside", "Its figure", "Ratio")


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int
    """The peak memory of the largest process."""


def timed(call: Callable[[], Result], runs: int = 1) -> tuple[Result, float]:
    """Return a call's last result, and the median of its wall times in seconds."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, statistics.median(times)


def afresh(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a module's function in a new process, which remembers nothing."""
    # Otherwise NumPy's idle threads spin for 0.1 s after its import, on the cores being timed.
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_command(command: Sequence[Any], runs: int = 1) -> Usage:
    """Run a command with its output thrown away, and return its median time. Needs Linux.

    A child starts with its parent's peak memory, so call this through `afresh` for that figure.
    """

    def run() -> int:
        words = list(map(str, command))
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise SystemExit(f"failed: {' '.join(words)}")
        return usage.ru_maxrss * 1024

    peak_bytes, seconds = timed(run, runs)
    return Usage(seconds, peak_bytes)


def duration(seconds: float) -> str:
    """Return a time as text, in seconds, milliseconds or microseconds."""
    if seconds >= 0.9995:
        return f"{seconds:.1f} s"
    return f"{1e3 * seconds:.3g} ms" if seconds >= 0.0009995 else f"{1e6 * seconds:.3g} µs"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def faster(work: str, ours: float, peer: str, theirs: float) -> Row:
    """Return a row that says how many times as fast as a peer we are."""
    return Row(work, duration(ours), peer, duration(theirs), f"{theirs / ours:,.2f}× as fast")


def slower(work: str, ours: float, base: str, theirs: float) -> Row:
    """Return a row that gives our time as a multiple of a baseline's."""
    return Row(work, duration(ours), base, duration(theirs), f"{ours / theirs:,.2f}× the time")


def print_table(title: str, rows: Iterable[Sequence[Any]], header: Sequence[str] = HEADER) -> None:
    """Print a Markdown table, each row as soon as it has been measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
