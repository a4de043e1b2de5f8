"""Hears any word from its spelling alone, by having the speech recogniser read what is said.

It reads at each pause, and about once a second in between. Cheaper stages keep it asleep otherwise:

    the room changes -> Silero hears a voice -> the recogniser

What it finds, it reads once more in close-up. A word that was only guessed from the words around
it is then gone, and one that was buried in them stands clear.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from voiced.audio.frames import FRAME, FRAME_SECONDS, RATE, Samples, silence
from voiced.hearing.heard import Word
from voiced.hearing.reading import Match, Reading
from voiced.hearing.speech import SpeechDetector
from voiced.hearing.wake.engine import Echo, InBackground, Past, Pending
from voiced.hearing.wake.openwakeword import quiet_room
from voiced.hearing.wake.stillness import Stillness
from voiced.models.loaded import WakeModels

_VOICE = 0.2  # a low bar, since a needless look costs only time
_FIRST, _EVERY, _SOON = 8, 13, 2  # frames until a look
_LEAD_IN, _NEW_UTTERANCE = 4, 8  # frames
_LONE_BEFORE, _LONE_LONGEST, _LONE_AFTER = 6, 15, 3  # frames
_SHORTEST_WORD = 0.3  # seconds
_ECHO_LEAD = 6  # frames; the echo's delay may not be known yet
_AFTER = 0.06  # seconds that must follow a word, which could be the start of a longer one
_CLEARER = 1.2  # in doubt: how much clearer a word must be in the room than in the reply
_SURE = 0.4  # a doubt so small that no close-up is needed
_IF_WORDLESS = 0.3
_MARGIN = 0.2  # seconds


_NOTHING = silence(FRAME)


class _Look(NamedTuple):
    words: list[Word]
    is_cut_off: bool  # one may have been under way at its end


class TypedWords:
    """An `Engine`. It gives a word only if its score is at least `least`, which saves time."""

    def __init__(
        self,
        spellings: Mapping[str, Sequence[str]],
        least: Mapping[str, float],
        models: WakeModels,
        in_background: InBackground,
    ) -> None:
        assert models.recogniser
        self._spellings, self._least, self._in_background = spellings, least, in_background
        self._recogniser, self._speech_model = models.recogniser, models.speech
        longest = max(map(_seconds_to_say, spellings.values()))
        self._window = _EVERY + round((longest + _MARGIN) / FRAME_SECONDS)
        self._quiet = list(quiet_room(_LEAD_IN))
        self.reset()

    @property
    def has_hunch(self) -> bool:
        return self._is_cut_off

    def reset(self) -> None:
        self._heard = Past(self._quiet, self._window)
        self._played = Past([], self._window + _ECHO_LEAD)
        self._stillness = Stillness(usual=self._quiet[-1])
        self._speech: SpeechDetector | None = None
        self._look: Pending[_Look] | None = None
        self._spoken = 0  # frames since the utterance began
        self._pause = _NEW_UTTERANCE  # frames since the last voice
        self._waited = 0  # frames since the last look began
        self._due: int | None = None  # frames until the next, if there is anything new to read
        self._is_cut_off = False

    def push(self, frame: Samples, echo: Echo | None = None) -> list[Word]:
        self._heard.append(frame)
        self._played.append(echo.played if echo else _NOTHING)
        self._follow(self._is_voice(frame, is_echo=bool(echo and echo.is_all)))
        words = self._collect()
        if self._due is not None and self._due <= 0 and not self._look:
            span = min(self._window, self._spoken + _LEAD_IN)
            audio = self._heard.last(span), self._played.last(span + _ECHO_LEAD)
            self._look, self._waited = self._in_background(self._read, *audio), 0
            self._due = None if self._pause else _EVERY
        return words

    def _is_voice(self, frame: Samples, is_echo: bool) -> bool:
        if self._stillness.is_still(frame, is_echo):
            self._speech = None
            return False
        self._speech = self._speech or SpeechDetector(self._speech_model.load())
        return max(self._speech.push(frame)[-2:]) >= _VOICE and not is_echo

    def _follow(self, is_voice: bool) -> None:
        self._spoken += 1
        self._waited += 1
        if is_voice:
            if self._pause >= _NEW_UTTERANCE and self._due is None:
                self._spoken = 1
            self._due = (_FIRST if self._due is None else self._due) - 1
        elif self._due is not None:
            self._due = 0
        self._pause = 0 if is_voice else self._pause + 1

    def _collect(self) -> list[Word]:
        if not (self._look and self._look.done()):
            return []
        (words, is_cut_off), self._look = self._look.result(), None
        self._is_cut_off = is_cut_off and self._pause <= _SOON
        if self._is_cut_off:
            soon = _SOON - self._waited
            self._due = soon if self._due is None else min(soon, self._due)
        return [word.older(self._waited * FRAME_SECONDS) for word in words]

    def _read(self, heard: Samples, played: Samples) -> _Look:
        reading, words, is_cut_off = Reading(self._recogniser, heard, _SHORTEST_WORD), [], False
        for name, spellings in self._spellings.items():
            most = 2 * (1 - self._least[name])
            match = _find(reading, spellings, 1.5 * most)
            if not match or match.ago < _AFTER:
                is_cut_off |= bool(match) or reading.breaks_off(spellings)
                continue
            again = self._close_up(heard, match, spellings, 2 * most - match.doubt)
            doubt = (match.doubt + again.doubt) / 2 if again else math.inf
            if again and not (played.any() and self._says(played, spellings, doubt + _CLEARER)):
                words.append(Word(name, 1 - doubt / 2, match.ago, is_read=True))
        return _Look(words, is_cut_off)

    def _close_up(
        self, heard: Samples, match: Match, spellings: Sequence[str], most_doubt: float
    ) -> Match | None:
        if match.doubt <= min(_SURE, most_doubt):
            return match
        end = len(heard) / RATE - match.ago
        start = max(0.0, end - _seconds_to_say(spellings))
        audio = heard[round(start * RATE) : round((end + _MARGIN) * RATE)]
        return _find(Reading(self._recogniser, audio), spellings, most_doubt)

    def _says(self, played: Samples, spellings: Sequence[str], most_doubt: float) -> bool:
        """A longer word counts too, since a canceller may leave only a part of it."""
        reading = Reading(self._recogniser, played)
        return reading.contains(spellings) or reading.find(spellings, most_doubt) is not None


class LoneWords(TypedWords):
    """Reads only a word or two between pauses."""

    def _follow(self, is_voice: bool) -> None:
        self._waited += 1
        self._spoken = 1 if is_voice and self._pause >= _LONE_BEFORE else self._spoken + 1
        self._pause = 0 if is_voice else self._pause + 1
        if self._pause == _LONE_AFTER and self._spoken <= _LONE_LONGEST + _LONE_AFTER:
            self._due = 0
        elif is_voice:
            self._due = None


def _find(reading: Reading, spellings: Sequence[str], most_doubt: float) -> Match | None:
    """Noise can leave the recogniser with no word for a voice. It then doubts every word more."""
    weight = 1 - _IF_WORDLESS * reading.wordless
    match = reading.find(spellings, most_doubt / weight)
    return match and Match(match.doubt * weight, match.ago)


def _seconds_to_say(spellings: Sequence[str]) -> float:
    """For a slow talker."""
    return 0.25 + 0.095 * max(map(len, spellings))
