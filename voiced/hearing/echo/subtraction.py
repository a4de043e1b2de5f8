"""Takes the echo of one short sound out of a recording, with hindsight and nothing learnt before.

An adaptive filter needs a second to learn, and a chime gives it nothing to align by. Here each
frequency's echo is fitted as a whole, by least squares that discount the moments of other sound.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voiced.audio.frames import RATE, Samples

REACH = round(1.2 * RATE)
"""How much earlier than the recording the played sound must begin."""

_SIZE, _HOP = 512, 256
_WINDOW = np.sin(np.pi * (np.arange(_SIZE, dtype=np.float32) + 0.5) / _SIZE)
_EARLY, _LATE = 2, 16  # hops, around the echo's peak, and the power that each is likely to have
_ROOM = np.array([0.1] * _EARLY + [1] + [0.3 * 0.73**hop for hop in range(_LATE)], np.float32)
_RADIANS = 2 * np.pi * np.fft.rfftfreq(_SIZE)
_LIKELY_DRIFT = 100  # parts per million
_ROUNDS = 8
_MISFIT = 0.01  # of the echo's power: what drift, distortion and a long reverberation leave
_OVERSHOOT = 4


def without_echo(heard: Samples, played: Samples) -> tuple[Samples, Samples]:
    """What is left, and the echo. `played` begins `REACH` before `heard`, and ends after it."""
    size = 1 << len(played).bit_length()
    source = np.fft.rfft(played, size)
    source /= abs(source) + abs(source).mean() + 1e-6  # for a sharp peak
    match = np.fft.irfft(source * np.fft.rfft(heard, size).conj())
    start = int(abs(match[: len(played) - len(heard)]).argmax())
    padded = np.pad(played, (_LATE * _HOP, _EARLY * _HOP))
    reference = _spectra(padded[start:][: len(heard) + (_LATE + _EARLY) * _HOP])
    delayed = sliding_window_view(reference, len(_ROOM), axis=1)[..., ::-1]
    taps = np.ascontiguousarray(delayed * np.sqrt(_ROOM))

    conjugate = taps.conj()
    mixed = left = _spectra(heard)
    expected = _power(taps).sum(axis=2)
    floor = _power(mixed).mean() / 1e5 + 1e-12
    gain = (_power(mixed) * expected).sum() / (np.square(expected).sum() + 1e-12)
    # How far the echo's phase has turned, for each part per million that the clocks are apart.
    turning = np.outer(_RADIANS, np.arange(mixed.shape[1]) * _HOP / 1e6).astype(np.float32)
    drift = 0.0
    for _ in range(_ROUNDS):
        turned = np.cos(drift * turning) + 1j * np.sin(drift * turning)
        trust = 1 / (_smoothed(_power(left)) + _MISFIT * gain * expected + floor)
        weighted = (conjugate * trust[..., np.newaxis]).swapaxes(1, 2)
        normal = gain * (weighted @ taps) + np.eye(len(_ROOM), dtype=np.float32)
        path = np.linalg.solve(normal, gain * (weighted @ (mixed / turned)[..., np.newaxis]))
        echo = (taps @ path)[..., 0] * turned
        left, gain = mixed - echo, _power(echo).sum() / (expected.sum() + 1e-12)
        drift += _further_drift(left, echo, turning, trust)
    residue = _OVERSHOOT * _MISFIT * np.maximum(_smoothed(_power(echo)), gain * expected)
    kept = np.maximum(0, 1 - residue / (_smoothed(_power(left)) + floor))
    return _samples(left * kept, len(heard)), _samples(echo, len(heard))


def _further_drift(
    left: np.ndarray, echo: np.ndarray, turning: np.ndarray, trust: np.ndarray
) -> float:
    weight = trust * _power(echo) + 1e-12
    turning = turning - np.average(turning, 1, weight, keepdims=True)  # the fit has taken that up
    slope = (trust * turning * (left * echo.conj()).imag).sum()
    return float(slope / ((weight * turning**2).sum() + _LIKELY_DRIFT**-2))


def _power(spectra: np.ndarray) -> np.ndarray:
    return np.asarray(spectra.real**2 + spectra.imag**2)


def _smoothed(power: np.ndarray) -> np.ndarray:
    padded = np.pad(power, 1, "edge")
    beside = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    return np.asarray((power + beside / 4) / 2)


def _spectra(samples: Samples) -> np.ndarray:
    """A row for each frequency."""
    return np.fft.rfft(sliding_window_view(np.pad(samples, _HOP), _SIZE)[::_HOP] * _WINDOW).T


def _samples(spectra: np.ndarray, count: int) -> Samples:
    pieces = np.fft.irfft(spectra.T) * _WINDOW
    joined: Samples = (pieces[:-1, _HOP:] + pieces[1:, :_HOP]).astype(np.float32)
    return joined.ravel()[:count]
