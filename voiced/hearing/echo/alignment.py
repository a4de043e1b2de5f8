"""Follows where on the speaker's tape the microphone's echo comes from.

The card's timestamps give that place to within some tens of milliseconds, and leave out the delay
inside the device. An adaptive filter needs it to a tenth of a sample, while two clocks 100 ppm
apart move it by that much every 60 ms. So it is measured from the sound itself, by correlation,
and a Kalman filter turns the measurements into a steady place and speed.
"""

import numpy as np

from voiced.audio.frames import RATE, Samples
from voiced.audio.tape import Tape

WINDOW = 7680
"""Samples of the microphone that one measurement uses."""
LEAD = 160
"""The tape is read this far ahead of the echo's peak, to keep the echo's start in the filter."""
EARLIEST, LATEST = -1280, 7680
"""The delays that are searched, in samples, unless the speaker may be a slow one."""

_SIZE = 1 << 15
_TAPER = np.hanning(WINDOW).astype(np.float32) ** 0.5
_BINS = np.arange(_SIZE // 2 + 1)
_SPEECH_BAND = (_BINS > 200 * _SIZE / RATE) & (_BINS < 6000 * _SIZE / RATE)
_DISTINCT = 1.8  # a true peak is this many times as high as any other
_SLIP = 0.04 * RATE  # timestamps that move by more show a dropout, not jitter
_JUMP = 3.0  # samples; a smaller error is drift
_MEASUREMENT_VARIANCE = 0.1**2
_DRIFT_VARIANCE = 200e-6**2
_WANDER = np.diag([1e-7, 1e-17])  # of place and speed, per sample


class Alignment:
    def __init__(self) -> None:
        self.found = False
        self.latest = LATEST
        self.delay = 0.0
        """In samples, from where the card's timestamps put a sound to its echo's peak."""
        self.speed = 1.0
        self._place = -np.inf
        self._covariance = np.diag([_SLIP**2, _DRIFT_VARIANCE])
        # A bare echo counts as the first measurement: the first real one may hold few frequencies,
        # and alone it would hide all others from the next.
        self._room = np.ones(len(_BINS), np.complex64)
        self._measurements = 1

    def advance(self, samples: int, stamped: float) -> None:
        """The microphone has moved on by `samples`, to where the timestamps say `stamped`."""
        self._place += samples * self.speed
        step = np.array([[1, samples], [0, 1]])
        self._covariance = step @ self._covariance @ step.T + _WANDER * samples
        error = stamped - self._place - self.delay
        if abs(error) > _SLIP:
            self._jump(stamped - self.delay)
        elif self.found:
            self.delay += error / 16

    def played(self, tape: Tape, count: int, beyond: int = 0) -> Samples:
        """What caused the echo in the microphone's last `count` samples, and `beyond` more."""
        return tape.read(self._place + self.speed * np.arange(LEAD - count, LEAD + beyond))

    def candidates(self, tape: Tape, count: int) -> Samples:
        """All that could have caused it, at any delay that is searched, to the nearest sample."""
        first = round(self._place + self.delay) - count - self.latest
        return tape.stretch(first, count + self.latest - EARLIEST)

    def measure(self, tape: Tape, heard: Samples) -> None:
        """Correct the place and the speed by the microphone's last `WINDOW` samples."""
        reach = np.arange(-WINDOW - self.latest, -EARLIEST)
        played = tape.read(self._place + self.speed * (reach + round(self.delay)))
        cross = np.fft.rfft(played, _SIZE) * np.fft.rfft(heard * _TAPER, _SIZE).conj()
        # Whitened, so that the peak is sharp, but not so far as to raise bands with no sound.
        magnitude = np.abs(cross)
        cross *= _SPEECH_BAND / (magnitude + magnitude.mean() / 30 + 1e-12)
        # Matched against the room as known so far, so that the whole echo stays put.
        match = np.fft.irfft(cross * self._room.conj())[: self.latest - EARLIEST]
        if (peak := _distinct_peak(match if self.found else np.abs(match))) is None:
            return
        error = peak - self.latest + round(self.delay)
        if abs(error) > _JUMP or not self.found:
            self.delay -= error
            self._jump(self._place + error)
            error = 0.0
        if not self.found:
            self._room *= np.sign(match[round(peak)])  # a speaker may be wired either way round
        self._correct(error)
        self._measurements += 1
        room = cross * np.exp(2j * np.pi * _BINS * peak / _SIZE)
        self._room += (room - self._room) / min(self._measurements, 50)
        self.found = True

    def _jump(self, place: float) -> None:
        self._place = place
        self._covariance = np.diag([_SLIP**2, self._covariance[1, 1]])

    def _correct(self, error: float) -> None:
        view = np.array([1, -WINDOW / 2])  # the measurement is of the window's middle
        spread = self._covariance @ view
        gain = spread / (view @ spread + _MEASUREMENT_VARIANCE)
        self._place += gain[0] * error
        self.speed += gain[1] * error
        self._covariance -= np.outer(gain, spread)


def _distinct_peak(match: np.ndarray) -> float | None:
    peak = int(np.argmax(match[1:-1])) + 1
    rivals = np.delete(match, slice(max(0, peak - LEAD), peak + LEAD))
    if match[peak] <= _DISTINCT * rivals.max():
        return None
    before, top, after = match[peak - 1 : peak + 2]
    return peak + float((before - after) / (2 * (before - 2 * top + after)))
