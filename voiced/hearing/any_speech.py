"""Starts a turn on any utterance, with no wake word."""

from collections import deque

import numpy as np

from voiced.audio.frames import FRAME_SECONDS, Samples
from voiced.hearing.cue import Cue, Trigger
from voiced.hearing.speech import CHUNK_SECONDS, SpeechDetector

_ONSET = 0.19
_KEPT_FRAMES = round(0.64 / FRAME_SECONDS)  # the onset, and the soft sounds that precede it
_UTTERANCE_GAP = 1.2


class AnySpeech(Trigger):
    def __init__(self) -> None:
        self._pause_owed = 0.0
        """Speech that began too early to be a turn must end before another can begin."""
        self.reset()

    def reset(self) -> None:
        self._speech = SpeechDetector()
        self._recent: deque[Samples] = deque(maxlen=_KEPT_FRAMES)
        self._spoken = 0.0

    def hear(self, frame: Samples) -> Cue | None:
        self._recent.append(frame)
        self._follow(frame)
        if self._spoken < _ONSET:
            return None
        if self._pause_owed > 0:
            self.cut_off()
            return None
        cue = Cue("speech", heard=np.concatenate(self._recent))
        self.reset()
        return cue

    def overhear(self, frame: Samples) -> None:
        self._follow(frame)
        if self._spoken >= _ONSET / 2:
            self.cut_off()

    def cut_off(self) -> None:
        self._pause_owed = _UTTERANCE_GAP

    def _follow(self, frame: Samples) -> None:
        for probability in self._speech.push(frame):
            if probability >= 0.5:
                self._spoken += CHUNK_SECONDS
            else:
                self._spoken = 0.0
                self._pause_owed -= CHUNK_SECONDS
