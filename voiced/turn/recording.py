"""Gathers one utterance, from the cue to its end."""

import math

from voiced.audio.frames import RATE, Frame
from voiced.backends.protocol import Request
from voiced.hearing.cue import Cue
from voiced.hearing.listening import Listener
from voiced.hearing.notch import BeepNotch


class Recording:
    def __init__(self, cue: Cue, listener: Listener, time: float) -> None:
        """`time` is where the cue's own audio ends."""
        self.request = Request(cue.word)
        self.cap = listener.cap
        self.reason: str | None = None
        self.start, self.end = time - len(cue.heard) / RATE, time
        self.beep_gone_at = -math.inf
        self._listener = listener
        self._notch = BeepNotch()
        if len(cue.heard):
            self.request.add(cue.heard)

    def add(self, frame: Frame) -> None:
        if self.reason is None:
            if self.start == self.end:
                self.start = frame.time
            samples = self._notch.push(frame.samples, beeping=frame.time < self.beep_gone_at)
            self.request.add(samples)
            self.end = frame.end
            self.reason = self._listener.hear(samples)
