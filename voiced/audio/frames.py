"""The audio that voiced passes around: mono floats, where full scale is 1."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Samples: TypeAlias = NDArray[np.float32]

RATE = 16_000
FRAME = 1280
FRAME_SECONDS = FRAME / RATE


@dataclass(frozen=True, slots=True)
class Frame:
    """80 ms from the microphone. A jump in `index` means that frames were lost."""

    index: int
    time: float  # when its first sample was captured, on the event loop's clock
    samples: Samples

    @property
    def end(self) -> float:
        return self.time + FRAME_SECONDS


@dataclass(frozen=True, slots=True)
class Sound:
    """Audio at a rate of its own, on its way to the speaker. Music has two columns."""

    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


class Framer:
    """Cuts a stream that arrives in blocks of any size into pieces of one size."""

    def __init__(self, size: int = FRAME) -> None:
        self._size = size
        self.rest = silence(0)

    def push(self, block: Samples) -> list[Samples]:
        """The pieces that `block` completes."""
        if len(block) == self._size and not len(self.rest):
            return [block]
        samples = np.concatenate([self.rest, block])
        whole = len(samples) - len(samples) % self._size
        self.rest = samples[whole:]
        return list(samples[:whole].reshape(-1, self._size))


def silence(count: int) -> Samples:
    return np.zeros(count, np.float32)


def mono(rows: Samples) -> Samples:
    """A new array, from one with a column for each of one or two channels."""
    return (rows[:, 0] + rows[:, -1]) * np.float32(0.5)


def within_full_scale(samples: Samples) -> Samples:
    """For audio from outside. One wild sample would stay in a filter's or a model's state."""
    if np.vdot(samples, samples) <= 1 or np.abs(samples).max() <= 1:  # the first is quicker
        return samples
    return np.nan_to_num(samples).clip(-1, 1)


def rms(samples: Samples) -> float:
    return math.sqrt(float(samples.dot(samples)) / len(samples)) if len(samples) else 0.0


def decibels(gain: float) -> float:
    return 20 * math.log10(max(gain, 1e-6))


def to_pcm16(samples: Samples) -> bytes:
    return np.rint(samples * 32768).clip(-32768, 32767).astype("<i2").tobytes()


def from_pcm16(pcm: bytes) -> Samples:
    return np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(32768)
