"""The sounds that voiced makes itself."""

import numpy as np

from voiced.audio.frames import Samples, Sound

BEEP_HZ = 880
_LEVEL = 0.3
_FADE_SECONDS = 0.02


def beep(rate: int) -> Sound:
    return Sound(_note(BEEP_HZ, 0.2, rate), rate)


def error(rate: int) -> Sound:
    return Sound(np.concatenate([_note(440, 0.12, rate), _note(330, 0.18, rate)]), rate)


def alarm(rate: int) -> Sound:
    return _tune((1047, 1319, 1568), 0.16, rate)


def thinking(rate: int) -> Sound:
    return _tune((587, 587), 0.1, rate, level=0.2)


def mute(rate: int) -> Sound:
    return _tune((784, 523), 0.07, rate, level=0.5)


def unmute(rate: int) -> Sound:
    return _tune((523, 784), 0.07, rate, level=0.5)


def test_tone(rate: int) -> Sound:
    return Sound(_note(660, 1.0, rate), rate)


def _tune(notes: tuple[int, ...], seconds: float, rate: int, level: float = 1) -> Sound:
    return Sound(level * np.concatenate([_note(hertz, seconds, rate) for hertz in notes]), rate)


def _note(hertz: float, seconds: float, rate: int) -> Samples:
    t = np.arange(round(seconds * rate)) / rate
    fade = np.sin(np.pi / 2 * np.minimum(1, np.minimum(t, seconds - t) / _FADE_SECONDS)) ** 2
    samples: Samples = (_LEVEL * fade * np.sin(2 * np.pi * hertz * t)).astype(np.float32)
    return samples
