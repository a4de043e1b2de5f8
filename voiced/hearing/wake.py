"""Turns wake word scores into decisions."""

import os
from collections.abc import Sequence
from pathlib import Path

from voiced.audio.frames import FRAME_SECONDS, Samples
from voiced.errors import VoicedError
from voiced.hearing.cue import Cue, Trigger
from voiced.hearing.openwakeword import OpenWakeWord
from voiced.models import store

_THRESHOLD = 0.5
_HINT = 0.02
_COOLDOWN_FRAMES = round(1.0 / FRAME_SECONDS)


def stock_words() -> list[str]:
    return [name for name, source in store.manifest().items() if source.wake_word]


def name_of(word: str) -> str:
    """What events call an entry of `wake.words`."""
    return Path(word).stem


def find_models(words: Sequence[str]) -> dict[str, Path]:
    stock = stock_words()
    models: dict[str, Path] = {}
    for word in words:
        if word in stock:
            name, path = word, store.stock(word)
        elif not Path(word).is_absolute():
            raise VoicedError(
                f"wake.words: {word!r} is neither a model's path nor one of: {', '.join(stock)}"
            )
        elif not os.access(word, os.R_OK):
            raise VoicedError(f"wake.words: {word} is missing or cannot be read")
        else:
            name, path = Path(word).stem, Path(word)
        if models.setdefault(name, path) != path:
            raise VoicedError(f"wake.words: two models are both called {name!r}; rename one")
    return models


class WakeDetector(Trigger):
    def __init__(self, words: Sequence[str]) -> None:
        self._scorer = OpenWakeWord(find_models(words))
        self.reset()

    def reset(self) -> None:
        self._scorer.reset()
        self.score = 0.0
        self._cooldown = 0

    def hear(self, frame: Samples) -> Cue | None:
        scores = self._scorer.push(frame)
        word = max(scores, key=scores.__getitem__)
        self.score = scores[word]
        if self._cooldown:
            # It does not run out while the score is still high: one wake per utterance.
            self._cooldown = max(self._cooldown - 1, self.score >= _THRESHOLD)
        elif self.score >= _THRESHOLD:
            self._cooldown = _COOLDOWN_FRAMES
            return Cue("word", word, self.score)
        return None

    def suspects(self, frame: Samples) -> bool:
        return max(self._scorer.push(frame).values()) >= _HINT
