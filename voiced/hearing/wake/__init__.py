"""Turns the words that may have been said into decisions."""

import math
from collections.abc import Iterable, Mapping, Sequence

from voiced.audio.frames import FRAME_SECONDS, Samples
from voiced.hearing.heard import Word
from voiced.hearing.reading import unit_of_doubt
from voiced.hearing.wake.cascade import Cascade
from voiced.hearing.wake.engine import Echo, Engine, InBackground, at_once
from voiced.hearing.wake.second_look import SecondLook
from voiced.hearing.wake.typed import LoneWords, TypedWords
from voiced.models.loaded import WakeModels
from voiced.models.spelling import is_spellable, letters

DEFAULT_SENSITIVITY = 0.5
_STOP_UNIT = 3.9  # the least unit of doubt for a stop word: it is awaited for seconds, not all day
_APART = 0.6  # words that end closer together are one
_TRUST_OVER_ECHO = 0.4  # in a word that nothing has read; neither of two engines then suffices


def engines(
    models: WakeModels, sensitivity: Mapping[str, float], in_background: InBackground = at_once
) -> list[Engine]:
    found: list[Engine] = []
    if models.classifiers or models.micro:
        found.append(SecondLook(Cascade(models), models, in_background))
    if models.typed:
        least = {name: 1 - sensitivity.get(name, DEFAULT_SENSITIVITY) for name in models.typed}
        found.append(TypedWords(models.typed, least, models, in_background))
    return found


class WakeDetector:
    def __init__(self, engines: Sequence[Engine], sensitivity: Mapping[str, float]) -> None:
        self.score = 0.0
        self._engines, self._sensitivity = engines, sensitivity
        self._last_ago = math.inf

    @classmethod
    def of(
        cls,
        models: WakeModels,
        sensitivity: Mapping[str, float],
        in_background: InBackground = at_once,
    ) -> "WakeDetector":
        return cls(engines(models, sensitivity, in_background), sensitivity)

    @classmethod
    def of_stops(
        cls,
        models: WakeModels,
        phrases: Iterable[str],
        in_background: InBackground = at_once,
        alone: bool = False,
    ) -> "WakeDetector":
        """It leaves out those that the recogniser cannot write."""
        spellings = {phrase: [letters(phrase)] for phrase in phrases if is_spellable(phrase)}
        if not (spellings and models.recogniser):
            return cls([], {})
        units = {phrase: unit_of_doubt(models.recogniser, letters(phrase)) for phrase in spellings}
        keenness = {p: max(DEFAULT_SENSITIVITY, _STOP_UNIT / 2 / unit) for p, unit in units.items()}
        least = {phrase: 1 - sensitivity for phrase, sensitivity in keenness.items()}
        engine = LoneWords if alone else TypedWords
        return cls([engine(spellings, least, models, in_background)], keenness)

    @property
    def has_hunch(self) -> bool:
        return any(engine.has_hunch for engine in self._engines)

    def reset(self) -> None:
        for engine in self._engines:
            engine.reset()
        self._last_ago = math.inf

    def hear(self, frame: Samples, echo: Echo | None = None) -> Word | None:
        return self.decide(self.candidates(frame, echo), over_echo=echo is not None)

    def candidates(self, frame: Samples, echo: Echo | None = None) -> list[Word]:
        return [word for engine in self._engines for word in engine.push(frame, echo)]

    def decide(self, candidates: Iterable[Word], over_echo: bool = False) -> Word | None:
        """Call it once for each frame. An utterance wakes once, however often it is found."""

        def margin(word: Word) -> float:
            trust = _TRUST_OVER_ECHO if over_echo and not word.is_read else 1
            return word.score - 1 + trust * self._sensitivity.get(word.name, DEFAULT_SENSITIVITY)

        self._last_ago += FRAME_SECONDS
        best = max(candidates, key=margin, default=None)
        self.score = best.score if best else 0.0
        if best is None or margin(best) < 0:
            return None
        gap, self._last_ago = self._last_ago - best.ago, best.ago
        return best if gap >= _APART else None
