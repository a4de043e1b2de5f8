"""Sounds an alarm until somebody has heard it."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field

from voiced.audio.frames import RATE, Sound, silence
from voiced.audio.sounds import Signal, Sounds
from voiced.audio.tape import Lane
from voiced.backends.protocol import BackendError, Events, Sentence
from voiced.events import BackendFailed, Emit, Outcome, Replied
from voiced.tasks import now, running
from voiced.turn.commands import Commands, Ring

_RING_SECONDS = 900
_SPELL = 300  # seconds in one turn, after which announcements that wait get theirs
_REST = 1.52  # after each chime: long enough for a wake word, however loud the echo
_RATE = 48_000
_TIME_TO_REACT = 0.8
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0
_AHEAD = 1.0  # seconds; so little that a timer that ends meanwhile is soon named
_CHIMES_BETWEEN_WORDS = 3


@dataclass(eq=False)
class _Reason:
    speech: list[Sound] = field(default_factory=list)
    chimes_to_go: int = 0


class Alarm:
    def __init__(self, commands: Commands, sounds: Sounds, emit: Emit) -> None:
        self._commands, self._sounds, self._emit = commands, sounds, emit
        self._ringing: asyncio.Task[None] | None = None
        self._reasons: list[_Reason] = []
        self._began = self._last_joined = -math.inf
        self._rung = 0.0  # seconds, in whole turns since then

    async def ring(self, words: Events | None = None) -> None:
        """Timers that end while it rings share it. It rings even if `words` fail or never come."""
        self._reasons.append(reason := _Reason())
        self._last_joined, self._rung = now(), 0.0
        if self._ringing is None or self._ringing.done() or self._ringing.cancelling():
            self._ringing = asyncio.create_task(self._until_heard())
        ringing = self._ringing
        try:
            async with running(self._prepare(words, reason)):
                await asyncio.wait([ringing])
            if not ringing.cancelled():
                ringing.result()
        finally:
            self._reasons.remove(reason)
            if not self._reasons:
                ringing.cancel()

    def dismiss(self) -> None:
        if self._ringing:
            self._ringing.cancel()

    async def _prepare(self, words: Events | None, reason: _Reason) -> None:
        if not words:
            return
        try:
            async with aclosing(words):
                events = [event async for event in words]
        except BackendError as error:
            self._emit(BackendFailed(error.stage, error.cause, error.detail))
            return
        for sentence in (event for event in events if isinstance(event, Sentence)):
            self._emit(Replied(sentence.text))
        reason.speech = [event for event in events if isinstance(event, Sound)]

    async def _until_heard(self) -> None:
        pause, nothing = _FIRST_PAUSE, Signal(Sound(silence(0), RATE), Lane.CUE)
        chime, lane = self._sounds.get("alarm", _RATE) or nothing
        while True:
            outcome = await self._commands.announce(Ring(self._paced(chime), lane))
            # A word that ends so soon was begun before the alarm, and is about something else.
            is_early = self._rung == 0 and now() - self._began < _TIME_TO_REACT
            if outcome.succeeded:
                self._rung += now() - max(self._began, self._last_joined)
                if self._rung >= _RING_SECONDS - 1:
                    return
            elif outcome.heard and not (outcome is Outcome.INTERRUPTED and is_early):
                return
            else:
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    async def _paced(self, chime: Sound) -> Events:
        self._began = until = now()
        while round(until - self._began) < min(_SPELL, _RING_SECONDS - self._rung):
            for sound in self._round(chime):
                yield sound
                until += sound.seconds
                await asyncio.sleep(until - _AHEAD - now())

    def _round(self, chime: Sound) -> Iterator[Sound]:
        yield from (chime, Sound(silence(round(_REST * chime.rate)), chime.rate))
        for reason in tuple(self._reasons):
            reason.chimes_to_go -= 1
            if reason.speech and reason.chimes_to_go < 0:
                reason.chimes_to_go = _CHIMES_BETWEEN_WORDS - 1
                yield from (*reason.speech, Sound(silence(RATE), RATE))
