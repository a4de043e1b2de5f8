"""Learns how long the speaker's sound really takes to reach the microphone.

Bluetooth, HDMI and a speakerphone's own processing add a delay that the card does not report. So
each time a sound begins, the beep included, it is looked for in what the microphone hears.
"""

from collections import deque

import numpy as np

from voiced.audio.frames import FRAME, FRAME_SECONDS, RATE, Frame, Samples, silence
from voiced.audio.tape import Tape
from voiced.hearing.echo.likeness import likenesses
from voiced.hearing.hum import without_hum

LONGEST = 1.04
_WINDOW, _LAGS = 6, 14  # frames. The lags begin one frame early, since timestamps can be late
_SIZE = 1 << 15
_HERTZ = np.fft.rfftfreq(_SIZE, 1 / RATE)
_BAND = (_HERTZ > 250) & (_HERTZ < 4000)
_SMOOTHING = 512  # bins
_STEP, _PEAK_WIDTH = RATE // 100, 15  # samples; steps
_ALIKE, _DISTINCT = 0.2, 0.45
_AGREEMENT, _MARGIN = 0.04, 0.2
_MOST_MISSES = 4  # sounds in a row, after which a delay is forgotten
_SEARCH = LONGEST + 0.32  # seconds after a sound began, by when its echo would have been found
_GIVE_UP = 10.0  # seconds into a sound


class Delay:
    def __init__(self) -> None:
        self.seconds: float | None = None
        """None until an echo has been found. Many speakerphones leave none."""
        self._searched = False
        self._heard: deque[Samples] = deque([silence(FRAME)] * (_WINDOW + 1), _WINDOW + 1)
        self._played: deque[Samples] = deque(maxlen=_WINDOW + _LAGS)
        self._tape: Tape | None = None
        self._index = -1
        self._place = 0.0
        self._followed = self._misses = 0
        self._guess: float | None = None
        self._glimpse = 0.0  # a delay seen only once in this sound, as when somebody talks over it

    @property
    def least(self) -> float:
        return max(0.0, (self.seconds or 0.0) - _MARGIN) if self._searched else 0.0

    @property
    def most(self) -> float:
        """Until a sound has been looked for, the worst is assumed."""
        if not self._searched:
            return LONGEST
        return self._glimpse if self.seconds is None else self.seconds

    def follow(self, frame: Frame, tape: Tape) -> bool:
        """Returns whether that has changed `seconds`."""
        earlier = self.seconds
        if tape is not self._tape:  # another speaker, perhaps
            self._tape, self._searched, self._followed = tape, False, 0
        self._heard.append(frame.samples)
        is_next, self._index = frame.index == self._index + 1, frame.index
        if tape.sounding(frame.time - _SEARCH, frame.end):
            if not (self._followed and is_next):
                self._begin(tape.place_at(frame.time))
            self._followed += 1
            if self._misses and self._followed * FRAME_SECONDS < _GIVE_UP:
                self._search(tape)
        else:
            self._followed, self._glimpse = 0, 0.0
            if self._misses >= _MOST_MISSES:
                self.seconds = None
        return self.seconds != earlier

    def _begin(self, place: float) -> None:
        """A sound counts as a miss until its echo is found."""
        self._played.extend([silence(FRAME)] * (_WINDOW + _LAGS))
        self._place, self._followed, self._guess = place, 0, None
        self._misses += 1

    def _search(self, tape: Tape) -> None:
        self._searched |= self._followed * FRAME_SECONDS >= _SEARCH
        self._played.append(tape.stretch(round(self._place), FRAME))
        self._place += FRAME
        if self._followed % 2:
            return
        heard = np.concatenate(list(self._heard)[:-1])
        earlier, self._guess = self._guess, _lag(heard, np.concatenate(self._played))
        self._glimpse = max(self._glimpse, self._guess or 0.0)
        if _agree(earlier, self._guess):
            self._searched, self._misses = True, 0
            if not _agree(self.seconds, self._guess):
                self.seconds = max(0.0, self._guess or 0.0)


def _agree(one: float | None, other: float | None) -> bool:
    return one is not None and other is not None and abs(one - other) <= _AGREEMENT


def _lag(heard: Samples, played: Samples) -> float | None:
    """The delay at which `heard` is distinctly like `played`, if there is one."""
    spectrum = np.fft.rfft(without_hum(heard), _SIZE)
    # Whitened by the microphone's spectrum, or any two voices would be alike at some delay.
    power = np.square(np.abs(spectrum[:-1])).reshape(-1, _SMOOTHING).mean(axis=1)
    power = np.interp(_HERTZ, _HERTZ[_SMOOTHING // 2 :: _SMOOTHING], power)
    weights = (_BAND / np.sqrt(power + power.mean() / 100 + 1e-12)).astype(np.float32)
    heard = np.fft.irfft(weights * spectrum)[: len(heard)].astype(np.float32)
    played = np.fft.irfft(weights * np.fft.rfft(played, _SIZE))[: len(played)].astype(np.float32)
    by_lag = likenesses(heard, played, floor=0.1)[::-1].reshape(-1, _STEP).max(axis=1)
    best = int(np.argmax(by_lag))
    rivals = np.delete(by_lag, slice(max(0, best - _PEAK_WIDTH), best + _PEAK_WIDTH + 1))
    if by_lag[best] < _ALIKE or rivals.max() > _DISTINCT * by_lag[best]:
        return None
    return round(best * _STEP / RATE - FRAME_SECONDS, 2)
