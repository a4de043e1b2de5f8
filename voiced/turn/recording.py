"""Gathers one request, from the cue to its end."""

from voiced.audio.frames import RATE
from voiced.audio.tape import Lane
from voiced.backends.protocol import Request
from voiced.hearing.heard import Cue, Heard
from voiced.hearing.listening import Listener
from voiced.hearing.sieve import Sieve

_NO_VOICE = 0.2


class Recording:
    def __init__(self, cue: Cue, listener: Listener, sieve: Sieve, time: float) -> None:
        """`time` is where the cue's own audio ends."""
        self.request = Request(cue.word.name if cue.word else None)
        self.cap = listener.cap
        self.reason: str | None = None
        self.start, self.end = time - len(cue.opening) / RATE, time
        self._listener, self._sieve, self._through_echo = listener, sieve, cue.through_echo
        if len(cue.opening):
            self.request.add(cue.opening)

    def add(self, heard: Heard) -> None:
        for ready in self._sieve.push(heard):
            self._keep(ready)

    def _keep(self, heard: Heard) -> None:
        if self.reason or (Lane.VOICE in heard.sounding and not self._through_echo):
            return
        if self.start == self.end:
            self.start = heard.frame.time
        self.request.add(heard.frame.samples, max(heard.speech, default=1) < _NO_VOICE)
        self.end = heard.frame.end
        self.reason = self._listener.hear(heard)
