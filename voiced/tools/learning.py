"""Finds how the recogniser spells a word when this person says it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from voiced.audio.frames import FRAME, FRAME_SECONDS, Samples, silence
from voiced.hearing.hum import AboveHum
from voiced.hearing.reading import Reading
from voiced.hearing.speech import SpeechDetector
from voiced.hearing.wake import WakeDetector
from voiced.models.loaded import WakeModels, recogniser, speech_model
from voiced.models.spelling import as_a_call, is_spellable, letters, objection
from voiced.tools.pieces import on_all_cores

_MARGIN, _PAUSE, _SHORTEST, _LONGEST = 4, 8, 3, 35  # frames
_MOST_NEW = 4
_CLEAR, _NEAR, _FAR = 0.3, 1.5, 3.0  # doubts


class Utterances:
    """Cuts a stream into what is said between pauses, if that is as short as a wake word."""

    def __init__(self) -> None:
        self._hum, self._speech = AboveHum(), SpeechDetector(speech_model().load())
        self._frames = [silence(FRAME)] * _MARGIN
        self._spoken = self._pause = 0

    def push(self, frame: Samples) -> Samples | None:
        self._frames.append(frame := self._hum.push(frame))
        is_speech = max(self._speech.push(frame)) >= 0.5
        self._spoken += is_speech
        self._pause = 0 if is_speech else self._pause + 1
        if self._spoken and self._pause < _PAUSE:
            return None
        frames, is_word = self._frames, _SHORTEST <= self._spoken <= _LONGEST
        self._frames, self._spoken = frames[-_MARGIN:], 0
        return np.concatenate(frames[: _MARGIN - _PAUSE]) if is_word else None


def utterances(frames: Iterable[Samples]) -> list[Samples]:
    return [said for said in map(Utterances().push, frames) if said is not None]


PADDING = (_PAUSE + 2) * FRAME_SECONDS


class Lesson:
    def __init__(self, word: str, known: Sequence[str], takes: Sequence[Samples]) -> None:
        self._word, self._known, self._takes = word, tuple(known), takes
        self._guesses = list(on_all_cores(lambda take: set(_guesses(take, word)), takes))
        spellings = set(known).union(*self._guesses)
        self._doubts = list(on_all_cores(lambda take: _doubts(take, spellings), takes))

    def spellings(self, without: int | None = None) -> tuple[str, ...]:
        """The few that help most. One take alone cannot add one: it may say something else."""
        takes = [n for n in range(len(self._takes)) if n != without]
        doubts = [self._doubts[n] for n in takes]
        guesses = sorted(
            guess
            for guess in set().union(*(self._guesses[n] for n in takes))
            if sum(take[guess] <= _NEAR for take in doubts) >= min(2, len(takes))
        )

        def left(spellings: Sequence[str]) -> float:
            best = (min((take[s] for s in spellings), default=_FAR) for take in doubts)
            return sum(max(_CLEAR, doubt) for doubt in best)

        chosen = self._known
        for _ in range(_MOST_NEW):
            better = min(((*chosen, guess) for guess in guesses), key=left, default=chosen)
            if left(better) > left(chosen) - _CLEAR / 3:
                break
            chosen = better
        return chosen

    def heard(self, models: WakeModels) -> tuple[int, int]:
        """How many takes wake it before, and after. Each is tried on what the others taught."""

        def wakes(take: int) -> list[bool]:
            return [self._wakes(models, take, each) for each in (self._known, self.spellings(take))]

        before, after = zip(*on_all_cores(wakes, range(len(self._takes))), strict=True)
        return sum(before), sum(after)

    def _wakes(self, models: WakeModels, take: int, spellings: tuple[str, ...]) -> bool:
        if not spellings:
            return False
        detector = WakeDetector.of(replace(models, typed={self._word: spellings}), {})
        frames = np.pad(self._takes[take], (0, _PAUSE * FRAME)).reshape(-1, FRAME)
        return any(map(detector.hear, frames))


def _guesses(take: Samples, word: str) -> Iterator[str]:
    """What it writes depends on where the audio is cut."""
    for start, end in product((0, 2 * FRAME), (None, -2 * FRAME)):
        text = Reading(recogniser(), take[start:end]).text
        if as_a_call(word) == word:  # or the owner has chosen such a start
            text = as_a_call(text)
        if is_spellable(text) and not objection(text):
            yield letters(text)


def _doubts(take: Samples, spellings: Iterable[str]) -> dict[str, float]:
    reading = Reading(recogniser(), take)
    return {s: match.doubt if (match := reading.find([s], _FAR)) else _FAR for s in spellings}
