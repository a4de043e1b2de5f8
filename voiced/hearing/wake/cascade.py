"""Scores wake words with two engines, for little more than the cost of one.

Each stage runs only when a cheaper one has given it cause:

    the room changes -> openWakeWord -> a hint of the word -> microWakeWord

That loses nothing, because a network remembers about two seconds. One that has slept is given the
audio that it missed, up to that much, before it is asked.
"""

import math
from collections import deque
from collections.abc import Callable

from voiced.audio.frames import FRAME_SECONDS, Samples
from voiced.hearing.speech import SpeechDetector
from voiced.hearing.wake.engine import Past
from voiced.hearing.wake.microwakeword import MicroWakeWord
from voiced.hearing.wake.openwakeword import OpenWakeWord, quiet_room
from voiced.hearing.wake.stillness import Stillness
from voiced.models.loaded import WakeModels

_HINT = 3e-4
_STIRRING = 0.05
_LATEST = 3  # frames
_HOLD = 7  # frames; microWakeWord's peak comes about three after openWakeWord's
_BOTH_AT_HALF = 0.65  # the sum of the two engines' scores that counts as 0.5
_MICRO_MEMORY, _PAST = 25, 31  # frames
_SPEECH_MEMORY, _SPEECH_SPAN, _SPEECH_NEEDED = 22, 9, 3  # frames


class _Sleeper:
    """Brings a stage up to date with the audio, from where it last left off."""

    def __init__(self, memory: int, reset: Callable[[], object]) -> None:
        self._memory, self._reset = memory, reset
        self._heard = -math.inf

    def missed(self, history: deque[Samples], count: int) -> list[Samples]:
        behind, self._heard = count - self._heard, count
        if behind > self._memory:
            self._reset()
        return [history[-back] for back in range(int(min(behind, self._memory)), 0, -1)]


class Cascade:
    """A score of 0.5 is where a word's models are meant to be used."""

    def __init__(self, models: WakeModels) -> None:
        opens, self._speech_model = models.classifiers, models.speech
        self._open = OpenWakeWord(models.embedding, opens) if models.embedding else None
        self._micro = {word: MicroWakeWord(model) for word, model in models.micro.items()}
        for word in self._micro.keys() - opens.keys():
            self._micro[word].reset()  # it will be needed at once, and may be the user's own
        memory = max(self._open.memory if self._open else 0, _MICRO_MEMORY)
        self._quiet = list(quiet_room(max(memory, _PAST)))
        self.past = Past(self._quiet, len(self._quiet))
        self._count = 0
        self._open_sleeper = _Sleeper(memory, lambda: None)
        self._micro_sleepers = {w: _Sleeper(_MICRO_MEMORY, m.reset) for w, m in self._micro.items()}
        self._speech_sleeper = _Sleeper(_SPEECH_MEMORY, self._reset_speech)
        self._recent = {word: deque([0.0], _HOLD) for word in opens}
        self._second = dict.fromkeys(self._micro, 0.0)
        self._silent = dict.fromkeys([*opens, *self._micro], 0.0)
        self.reset()

    def reset(self) -> None:
        self.past.extend(self._quiet)
        self._count += len(self._quiet) + 1  # every stage is now too far behind to go on
        self._stillness = Stillness(usual=self._quiet[-1])
        if self._open:
            self._open.reset()
            self._open_sleeper.missed(self.past, self._count)
        for scores in self._recent.values():
            scores.clear()

    def push(self, frame: Samples, is_echo: bool = False) -> dict[str, float]:
        self.past.append(frame)
        self._count += 1
        if self._stillness.is_still(frame, is_echo):
            for scores in self._recent.values():
                scores.clear()
            return self._silent
        if self._open:
            for missed in self._open_sleeper.missed(self.past, self._count)[:-1]:
                self._open.advance(missed)
            for word, score in self._open.push(frame).items():
                self._recent[word].append(score)
        return {word: self._combined(word) for word in self._silent}

    def sureness(self, word: str) -> float:
        """The latest score of the engine that near words fool least, where the word has two."""
        return self._second[word] if word in self._micro else max(self._recent[word], default=0)

    def has_ended(self, word: str) -> bool:
        """openWakeWord stirs before a word has ended, but microWakeWord is sure only afterwards."""
        return self._second.get(word, 0) >= 0.5

    def ended(self, word: str) -> float:
        """How long ago the word may have ended, going by when openWakeWord first stirred."""
        scores = list(self._recent.get(word, ()))
        ages = [len(scores) - 1 - n for n, score in enumerate(scores) if score >= _STIRRING]
        return min(max(ages, default=_LATEST), _LATEST) * FRAME_SECONDS

    def heard_speech(self, ago: float) -> bool:
        """Whether a word that ended then held enough speech. Dogs and babies fool the engines."""
        for frame in self._speech_sleeper.missed(self.past, self._count):
            self._spoken.append(max(self._speech.push(frame)))
        span = _SPEECH_SPAN + max(0, round(ago / FRAME_SECONDS) - _LATEST)
        return sum(chance >= 0.5 for chance in list(self._spoken)[-span:]) >= _SPEECH_NEEDED

    def _combined(self, word: str) -> float:
        if word not in self._recent:
            score = self._ask_micro(word) ** math.log(0.5, self._micro[word].cutoff)
            self._second[word] = score
            return float(score)
        first = max(self._recent[word])
        if first > _HINT:
            self._speech_model.load()  # in good time: loading it at the wake would delay the beep
        if word not in self._micro:
            return first
        self._second[word] = self._ask_micro(word) if first > _HINT else 0.0
        return min(1.0, (first + self._second[word]) * 0.5 / _BOTH_AT_HALF)

    def _ask_micro(self, word: str) -> float:
        frames = self._micro_sleepers[word].missed(self.past, self._count)
        return [self._micro[word].push(frame) for frame in frames][-1]

    def _reset_speech(self) -> None:
        self._speech = SpeechDetector(self._speech_model.load())
        self._spoken: deque[float] = deque(maxlen=_SPEECH_MEMORY)
