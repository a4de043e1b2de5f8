"""Keeps a reply from waking voiced, though no canceller is perfect.

A second cascade listens to the reply itself, and has a veto. And the canceller can garble other
words into a passable wake word, so one that the recogniser has not read must not be made of echo.
"""

import math
from collections import deque

from voiced.audio.frames import FRAME_SECONDS, Frame, Samples
from voiced.hearing.heard import Heard, Word
from voiced.hearing.wake.cascade import Cascade

_SUSPICION = 0.02
_VETO_SECONDS = 2.0
_UNSCORED = round((_VETO_SECONDS + 1.2) / FRAME_SECONDS)  # with the word that led to it
_WORD_FRAMES = 9
_MOST_ECHO = 0.75  # of a word's power; a real one has under 0.55, even at +10 dB


class OverEcho:
    def __init__(self, reply_cascade: Cascade) -> None:
        self._reply_cascade = reply_cascade
        self._recent: deque[Heard] = deque(maxlen=_WORD_FRAMES)
        self._unscored: deque[tuple[Frame, Samples]] = deque(maxlen=_UNSCORED)
        self._vetoed_until: dict[str, float] = {}
        self._last_scored = -math.inf  # a frame's index

    def follow(self, heard: Heard, played: Samples | None, has_hunch: bool) -> None:
        """`played` is the sound whose echo may be in the frame."""
        frame = heard.frame
        if self._recent and self._recent[-1].frame.index != frame.index - 1:
            self._recent.clear()
        self._recent.append(heard)
        if played is not None:
            self._unscored.append((frame, played))
        if has_hunch:
            self._catch_up()

    def allows(self, word: Word) -> bool:
        self._catch_up()
        if self._recent[-1].frame.time <= self._vetoed_until.get(word.name, -math.inf):
            return False
        echo = sum(heard.level**2 for heard in self._recent if heard.is_echo)
        return word.is_read or echo <= _MOST_ECHO * sum(heard.level**2 for heard in self._recent)

    def _catch_up(self) -> None:
        """The second cascade sleeps until there may be something to veto."""
        while self._unscored:
            frame, played = self._unscored.popleft()
            if frame.index <= self._recent[-1].frame.index - _UNSCORED:
                continue
            if self._last_scored != frame.index - 1:
                self._reply_cascade.reset()
            self._last_scored = frame.index
            for name, score in self._reply_cascade.push(played).items():
                if score >= _SUSPICION and self._reply_cascade.heard_speech(0):  # not a tune
                    self._vetoed_until[name] = frame.time + _VETO_SECONDS
