"""Has the speech recogniser check each hunch of the cascade's, if the word's spelling is known.

One rule decides: the recogniser's doubt that the word was said must be within an allowance. A sure
microWakeWord earns some. So does noise, as far as the cascade is sure, since a recogniser suffers
more from noise than a network that listens for one word. A cancelled echo garbles a word for both,
so then a fainter hunch is followed, with more allowance.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from voiced.audio.frames import FRAME, FRAME_SECONDS, Samples, decibels
from voiced.hearing.heard import Word
from voiced.hearing.reading import Match, Reading, unit_of_doubt
from voiced.hearing.wake.cascade import Cascade
from voiced.hearing.wake.engine import Echo, InBackground, Pending
from voiced.models.loaded import WakeModels

_UNLIKELY, _HUNCH, _HUNCH_OVER_ECHO = 0.05, 0.1, 0.01  # scores of the cascade's
_WORD_ENDS = 3  # frames after a hunch; microWakeWord speaks up only then
LONGEST_WAIT = 5  # frames, for the recogniser
WINDOW = 18  # frames
_ALWAYS, _IF_SURE, _IN_NOISE = 0.3, 0.87, 2.4  # the allowance
_IF_GARBLED = 1.1  # in place of the first. A name with no one spelling is as hard to read
_SPREAD = 2.2  # in doubt, from a score of 0 to one of 1
_QUIET_DB, _NOISY_DB = 35, 10  # how far a word stands above the background


@dataclass
class _Hunch:
    ago: float  # since the word may have ended
    is_garbled: bool
    score: float = 0.0
    sureness: float = 0.0
    noise: float = 0.0
    age: int = 0  # in frames
    looked_at: int = 0  # that age
    look: Pending[Match | None] | None = None

    def allowance(self, score: float, sureness: float) -> float:
        least = _IF_GARBLED if self.is_garbled else _ALWAYS
        return least + _IF_SURE * sureness + _IN_NOISE * self.noise * score


class SecondLook:
    """An `Engine`. Any other word, and one whose look is too slow, has the cascade's own score."""

    def __init__(self, cascade: Cascade, models: WakeModels, in_background: InBackground) -> None:
        self._cascade, self._in_background = cascade, in_background
        self._recogniser = models.recogniser
        self._spellings = models.spellings if models.recogniser else {}
        for spelling in chain(*self._spellings.values()):
            unit_of_doubt(models.recogniser, spelling)  # now, and not in the first look
        self._hunches: dict[str, _Hunch] = {}
        self._followed: dict[str, float] = {}  # the score that each word's last hunch began with
        self._echo_for = 0  # frames

    @property
    def has_hunch(self) -> bool:
        return bool(self._hunches)

    def reset(self) -> None:
        self._cascade.reset()
        self._hunches.clear()
        self._followed.clear()
        self._echo_for = 0

    def push(self, frame: Samples, echo: Echo | None = None) -> list[Word]:
        is_echo = bool(echo and echo.is_all)
        self._echo_for = WINDOW if is_echo else max(0, self._echo_for - 1)
        words = (
            self._follow(name, score) if name in self._spellings else self._unread(name, score)
            for name, score in self._cascade.push(frame, is_echo).items()
        )
        return [word for word in words if word]

    def _follow(self, name: str, score: float) -> Word | None:
        if hunch := self._hunches.get(name):
            hunch.ago += FRAME_SECONDS
            hunch.age += 1
        elif not (hunch := self._new_hunch(name, score)):
            return None
        hunch.score = max(hunch.score, score)
        hunch.sureness = max(hunch.sureness, self._cascade.sureness(name))

        if not hunch.look:
            if hunch.age == _WORD_ENDS or self._cascade.has_ended(name):
                self._look(name, hunch)
        elif hunch.look.done():
            return self._verdict(name, self._hunches.pop(name), hunch.look.result())
        elif hunch.age == hunch.looked_at + LONGEST_WAIT:
            return self._unread(name, self._hunches.pop(name).score, hunch.ago)
        return None

    def _new_hunch(self, name: str, score: float) -> _Hunch | None:
        """One that has been followed must grow before it is followed again."""
        if score < (_HUNCH_OVER_ECHO if self._echo_for else _HUNCH):
            self._followed.pop(name, None)
        elif score >= self._followed.get(name, -1) + _HUNCH:
            self._followed[name] = score
            is_garbled = bool(self._echo_for) or len(self._spellings[name]) > 1
            self._hunches[name] = _Hunch(self._cascade.ended(name), is_garbled)
        return self._hunches.get(name)

    def _look(self, name: str, hunch: _Hunch) -> None:
        recogniser, past = self._recogniser, self._cascade.past
        assert recogniser
        audio = past.last(len(past))
        hunch.noise = 1 if self._echo_for else _noisiness(audio)
        hunch.looked_at = hunch.age
        most = hunch.allowance(1, 1) + _SPREAD / 2
        hunch.look = self._in_background(
            lambda: Reading(recogniser, audio[-WINDOW * FRAME :]).find(self._spellings[name], most)
        )

    def _verdict(self, name: str, hunch: _Hunch, match: Match | None) -> Word | None:
        if not match:
            return None
        spare = hunch.allowance(hunch.score, hunch.sureness) - match.doubt
        score = float(np.clip(0.5 + spare / _SPREAD, 0, 1))
        waited = (hunch.age - hunch.looked_at) * FRAME_SECONDS
        return Word(name, score, match.ago + waited, is_read=True)

    def _unread(self, name: str, score: float, ago: float | None = None) -> Word | None:
        if score < _UNLIKELY:
            return None
        ago = self._cascade.ended(name) if ago is None else ago
        return Word(name, score, ago) if self._cascade.heard_speech(ago) else None


def _noisiness(audio: Samples) -> float:
    """From 0 to 1."""
    levels = np.sqrt(np.square(audio.reshape(-1, FRAME)).mean(axis=1))
    above = decibels(levels[-10:].max()) - decibels(np.sort(levels)[len(levels) // 5])
    return float(np.interp(above, [_NOISY_DB, _QUIET_DB], [1, 0]))
