"""Spreads work on recordings over all cores, long ones in pieces."""

import ctypes
import math
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from voiced.audio.files import AudioFile
from voiced.audio.frames import FRAME_SECONDS, Samples
from voiced.errors import VoicedError

Job = TypeVar("Job")
Result = TypeVar("Result")

PADDING = 0.8  # a word that ends with a file is recognised just after it
_PIECE, _LEAD_IN = 240, 8  # seconds. No stage remembers as much as the second
_PR_SET_PDEATHSIG = 1
_inherited: list[Callable[[Any], Any]] = []


class Piece(NamedTuple):
    file: AudioFile
    start: int  # seconds
    is_last: bool

    @property
    def seconds(self) -> float:
        return self.file.seconds - self.start if self.is_last else _PIECE

    def judged(
        self, judge: Callable[[Iterator[Samples]], Iterator[Result]], padding: float = PADDING
    ) -> Iterator[tuple[float, Result]]:
        """What `judge` makes of each frame, with the time in the file at which that ends."""
        begin = max(0, self.start - _LEAD_IN)
        first, last = (
            round((at - begin) / FRAME_SECONDS) for at in (self.start, self.start + _PIECE)
        )
        results = enumerate(judge(self.file.frames(padding, begin)), start=1)
        for count, result in islice(results, first, None if self.is_last else last):
            yield begin + count * FRAME_SECONDS, result


def pieces_of(file: AudioFile) -> list[Piece]:
    count = max(1, math.floor(file.seconds / _PIECE + 0.5))
    if count > 1:
        file.choose_channel()  # or each piece would
    return [Piece(file, n * _PIECE, n == count - 1) for n in range(count)]


def on_all_cores(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """In order. The workers are forked, so they share the models that `work` has loaded."""
    if (cores := min(len(jobs), len(os.sched_getaffinity(0)))) < 2:
        yield from map(work, jobs)
        return
    _inherited[:] = [work]
    with ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _follow_parent) as pool:
        try:
            yield from pool.map(_do, jobs)
        except BrokenProcessPool:
            raise VoicedError("a worker was killed, perhaps for want of memory") from None
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise


def _do(job: Any) -> Any:
    return _inherited[0](job)


def _follow_parent() -> None:
    """A signal is for the parent to report, and its end is theirs."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
