"""A record of what the speaker has lately played, for telling its echo from a voice."""

import math
from collections import deque
from statistics import median

import numpy as np
from numpy.typing import NDArray

from voiced.audio.frames import RATE, Samples, silence
from voiced.audio.resample import REACH, interpolate

_BLOCKS = 300  # six seconds
_MARGIN = 128  # at 16 kHz: the resampler's output is inexact this near its ends


class Tape:
    """Places on it are counted in 16 kHz samples of the speaker's own clock."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._blocks: deque[tuple[int, float, Samples]] = deque(maxlen=_BLOCKS)
        self.ends_at = -math.inf

    def record(self, position: int, time: float, block: Samples) -> None:
        """The stream's block at `position` will sound at `time`. Called on the card's thread."""
        self._blocks.append((position, time, block.copy()))
        self.ends_at = time + len(block) / self._rate

    def place_at(self, time: float) -> float:
        """Only as exact as the card's timestamps. Something must have been recorded."""
        recent = list(self._blocks)[-15:]
        return (time - median(t - position / self._rate for position, t, _ in recent)) * RATE

    def read(self, places: NDArray[np.float64]) -> Samples:
        """What was played at `places`, which are in rising order and need not be whole."""
        ratio = self._rate / RATE
        first = math.floor((places[0] - _MARGIN) * ratio)
        native = silence(math.ceil((places[-1] + _MARGIN + REACH) * ratio) - first)
        for position, _, block in list(self._blocks):
            at = position - first
            if -len(block) < at < len(native):
                native[max(at, 0) : at + len(block)] = block[max(-at, 0) : len(native) - at]
        if ratio != 1:
            import soxr

            native = soxr.resample(native, self._rate, RATE)
        return interpolate(native, places - first / ratio)
