"""Changes a stream's sample rate, or reads it between its samples."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voiced.audio.frames import Samples, silence

REACH = 16
"""`interpolate` reads this many samples on each side of a position."""

_PHASES = 256
_DISTANCE = np.arange(1 - REACH, REACH + 1) - np.arange(_PHASES + 1)[:, np.newaxis] / _PHASES
_KERNELS = (np.sinc(_DISTANCE) * np.cos(np.pi / 2 * _DISTANCE / REACH) ** 2).astype(np.float32)


class Resampler:
    """Keeps the timeline: output sample n belongs at n / rate_out, however late it comes out."""

    def __init__(self, rate_in: int, rate_out: int, channels: int = 1) -> None:
        self.rate_in, self._channels = rate_in, channels
        self._stream = None
        if rate_in != rate_out:
            import soxr

            self._stream = soxr.ResampleStream(rate_in, rate_out, channels)

    def push(self, samples: Samples, last: bool = False) -> Samples:
        if self._stream is not None:
            samples = self._stream.resample_chunk(np.ascontiguousarray(samples), last)
        return samples

    def flush(self) -> Samples:
        nothing = silence(0) if self._channels == 1 else silence(0).reshape(0, self._channels)
        return self.push(nothing, last=True)


def interpolate(samples: Samples, positions: NDArray[np.float64]) -> Samples:
    """The signal's values at fractional `positions`, by windowed sinc."""
    whole = np.floor(positions).astype(int)
    phases = np.rint((positions - whole) * _PHASES).astype(int)
    windows = sliding_window_view(samples, 2 * REACH)[whole + 1 - REACH]
    values: Samples = np.einsum("ij,ij->i", windows, _KERNELS[phases])
    return values
