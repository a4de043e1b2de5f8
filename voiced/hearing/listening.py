"""Decides when a request has ended."""

import math
from typing import Literal, Protocol, TypeAlias

from voiced.audio.frames import FRAME_SECONDS, Samples
from voiced.hearing.speech import CHUNK_SECONDS, SpeechDetector

Ending: TypeAlias = Literal["silence", "no_speech", "cap", "fixed"]

_WORD_TAIL = 0.32  # the wake comes up to 0.28 s before the word has ended
_SHORTEST_SPEECH = 0.09
_SPEECH_STARTS, _SPEECH_GOES_ON = 0.5, 0.35
_PAUSE = 0.7
_PATIENCE = 5.0
_CAP = 15.0


class Listener(Protocol):
    """Hears one request."""

    cap: float

    def hear(self, frame: Samples) -> Ending | None: ...


class FixedTime:
    def __init__(self, seconds: float) -> None:
        self.cap = seconds
        self._frames_left = math.ceil(round(seconds / FRAME_SECONDS, 6))

    def hear(self, frame: Samples) -> Ending | None:
        self._frames_left -= 1
        return None if self._frames_left > 0 else "fixed"


class UntilSilence:
    cap = _CAP

    def __init__(self, speech: SpeechDetector) -> None:
        self._speech = speech
        self._elapsed = self._spoken = self._pause = 0.0

    def hear(self, frame: Samples) -> Ending | None:
        for probability in self._speech.push(frame):
            self._elapsed += CHUNK_SECONDS
            if self._elapsed > _WORD_TAIL:
                self._count(probability)
        if not self._begun:
            return "no_speech" if self._elapsed >= _PATIENCE and not self._spoken else None
        if self._pause >= _PAUSE:
            return "silence"
        return "cap" if self._elapsed + FRAME_SECONDS > self.cap else None

    @property
    def _begun(self) -> bool:
        return self._spoken >= _SHORTEST_SPEECH

    def _count(self, probability: float) -> None:
        if probability >= (_SPEECH_STARTS if self._pause else _SPEECH_GOES_ON):
            self._spoken += CHUNK_SECONDS
            self._pause = 0.0
        else:
            self._pause += CHUNK_SECONDS
            if not self._begun:
                self._spoken = 0.0
