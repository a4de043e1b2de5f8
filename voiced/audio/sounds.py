"""The sounds that `sounds.*` chooses: voiced's own tones, the owner's files, or none."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from voiced.audio import tones
from voiced.audio.frames import Sound
from voiced.audio.mixer import Mixer
from voiced.audio.playback import Playback
from voiced.audio.tape import Lane
from voiced.errors import VoicedError
from voiced.settings import schema

_LONGEST = {"wake": 2, "thinking": 30, "alarm": 60}  # seconds
_LONGEST_OTHER = 10
_PADDING = 5  # seconds of silence that a file may have beyond that
_SILENCE = 1e-3
_TONES = {
    "wake": tones.beep, "thinking": tones.thinking, "error": tones.error, "alarm": tones.alarm,
    "mute": tones.mute, "unmute": tones.unmute,
}  # fmt: skip


class Signal(NamedTuple):
    sound: Sound
    lane: Lane


class Sounds:
    def __init__(self, settings: schema.Sounds) -> None:
        """It reads the files now, so that a bad one is found at the start."""
        chosen = {name: getattr(settings, name) for name in _TONES}
        chosen["unmute"] = settings.unmute or settings.mute
        self._own = {
            name: None if value == "none" else _read(name, Path(value))
            for name, value in chosen.items()
            if value
        }

    def get(self, name: str, rate: int) -> Signal | None:
        """A tone is made at `rate`."""
        if name not in self._own:
            return Signal(_TONES[name](rate), Lane.CUE)
        own = self._own[name]
        return Signal(own, Lane.SOUND) if own else None

    def prepare(self, name: str, mixer: Mixer) -> Playback | None:
        signal = self.get(name, mixer.rate)
        return mixer.prepare(*signal) if signal else None


def _read(name: str, path: Path) -> Sound:
    from voiced.audio.files import to_be_played

    longest = _LONGEST.get(name, _LONGEST_OTHER)
    try:
        pieces = list(to_be_played(path, longest + _PADDING))
    except VoicedError as error:
        raise VoicedError(f"sounds.{name}: {error}") from None
    sound = Sound(np.concatenate([piece.samples for piece in pieces]), pieces[0].rate)
    loud = np.flatnonzero(abs(sound.samples) > max(_SILENCE, abs(sound.samples).max() / 100))
    if not len(loud):
        raise VoicedError(f'sounds.{name}: {path} is silent. For no sound, write "none"')
    samples, most = sound.samples[loud[0] : loud[-1] + 1], longest * sound.rate
    if len(samples) > most + sound.rate // 20:  # an encoder may add a little
        if name == "wake":
            raise VoicedError(f"sounds.{name}: {path} lasts over {longest} s")
        fade = np.interp(np.arange(most), [most - sound.rate, most], [1, 0]).astype(np.float32)
        samples = samples[:most] * fade
    return Sound(samples, sound.rate)
