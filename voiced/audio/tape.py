"""A record of what the speaker has lately played, for telling its echo from a voice."""

import math
from collections import deque
from collections.abc import Set
from enum import Enum, auto
from itertools import islice
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voiced.audio.frames import RATE, Samples, silence
from voiced.audio.resample import REACH, interpolate

_BLOCKS = 300  # six seconds or more
_MARGIN = 128  # at 16 kHz: the resampler's output is inexact this near its ends


class Lane(Enum):
    CUE = auto()  # voiced's own tones, which say no word
    SOUND = auto()  # the owner's in their place, which may hold anything
    VOICE = auto()
    MEDIA = auto()


class _Block(NamedTuple):
    position: int
    start: float
    end: float
    samples: Samples
    lanes: Set[Lane]


class Tape:
    """Places on it are counted in 16 kHz samples of the speaker's own clock."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._blocks: deque[_Block] = deque(maxlen=_BLOCKS)
        self.ends_at = -math.inf
        """When the last sound that the card has been given will be over."""

    def record(self, position: int, time: float, block: Samples, lanes: Set[Lane]) -> None:
        """The stream's block at `position` will sound at `time`. Called on the card's thread."""
        self.ends_at = time + len(block) / self._rate
        self._blocks.append(_Block(position, time, self.ends_at, block, lanes))

    def sounding(self, since: float, until: float = math.inf) -> set[Lane]:
        """The lanes that made a sound between those times."""
        if since >= self.ends_at:  # nearly always
            return set()
        lanes: set[Lane] = set()
        for _, start, end, _, in_block in reversed(self._blocks.copy()):
            if end <= since:
                break
            if start < until:
                lanes |= in_block
        return lanes

    def place_at(self, time: float) -> float:
        """Only as exact as the card's timestamps. Something must have been recorded."""
        recent = islice(reversed(self._blocks.copy()), 15)
        return (time - median(b.start - b.position / self._rate for b in recent)) * RATE

    def stretch(self, first: int, count: int) -> Samples:
        """What was played at `count` places in a row."""
        # Only every so many places fall on one of the card's samples.
        whole = RATE // math.gcd(RATE, self._rate)
        start = (first - _MARGIN) // whole * whole
        begin, end = (place * self._rate // RATE for place in (start, first + count + _MARGIN))
        native = silence(end - begin)
        for position, _, _, block, _ in reversed(self._blocks.copy()):
            if (at := position - begin) <= -len(block):
                break
            if at < len(native):
                native[max(at, 0) : at + len(block)] = block[max(-at, 0) : len(native) - at]
        if self._rate != RATE:
            import soxr

            native = soxr.resample(native, self._rate, RATE)
        return native[first - start :][:count]

    def read(self, places: NDArray[np.float64]) -> Samples:
        """What was played at `places`, which are in rising order and need not be whole."""
        first = math.floor(places[0]) - REACH
        return interpolate(
            self.stretch(first, math.ceil(places[-1]) + REACH + 1 - first), places - first
        )
