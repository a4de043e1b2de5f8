"""The one coroutine that owns the state.

Every wait is `_next`: the next frame, unless an Event is set or the watchdog has expired. Frames
therefore never wait, whatever the speaker or a back end is doing, and a turn reads from top to
bottom. What a frame may do depends on when it was captured, not on when it is dequeued. A turn
that cannot go on raises `TurnEnded`, and the `async with` blocks on the way out cancel its work.
"""

import asyncio
import math
from contextlib import aclosing, suppress
from itertools import count

import structlog
from structlog.contextvars import bound_contextvars

from voiced.audio import tones
from voiced.audio.capture import Microphone
from voiced.audio.frames import Frame
from voiced.audio.playback import Playback, Speaker
from voiced.backends.protocol import Backend
from voiced.config import Settings
from voiced.hearing.cue import Cue
from voiced.hearing.ears import Ears
from voiced.tasks import now, running
from voiced.turn.endings import DeviceLost, Overstayed, TurnEnded
from voiced.turn.exchange import Exchange
from voiced.turn.inbox import Inbox
from voiced.turn.recording import Recording
from voiced.turn.states import BEEPING, IDLE, MOVES, PLAYBACK, RECORDING, THINKING, State
from voiced.turn.watchdog import Watchdog

log = structlog.get_logger()

_ECHO_TAIL = 0.25
_BEEP_BOUND = 1.0
_BEEP_ECHO = 0.7  # the longest path from speaker to microphone, and a room's reverberation
_RECORDING_GRACE = 0.5
_PLAYBACK_GRACE = 1.0
_LONGEST_GAP = 5.0


class Machine:
    def __init__(
        self,
        settings: Settings,
        microphone: Microphone,
        speaker: Speaker,
        ears: Ears,
        backend: Backend,
    ) -> None:
        self.state: State | None = None
        self._settings, self._ears, self._backend = settings, ears, backend
        self._microphone, self._speaker = microphone, speaker
        self._inbox = Inbox(microphone.queue)
        self._turn_ids = count(1)
        self._entered_at = self._heard_until = now()
        self._stages: dict[str, int] = {}

    async def run(self, until: asyncio.Event) -> None:
        """Take turns. Returns from IDLE when the card should be reopened; raises `DeviceLost`."""
        self._watchdog = Watchdog()
        async with running(self._watchdog.run()), aclosing(self._inbox):
            self._enter(IDLE)
            while not self._speaker.failed and (cue := await self._idle(until)):
                await self._turn(cue)
        if self._speaker.failed and self._speaker.present:
            raise DeviceLost("its speaker has stopped")

    async def _idle(self, until: asyncio.Event) -> Cue | None:
        expected = None
        while frame := await self._next(until):
            if frame.time < self._speaker.quiet_at + _ECHO_TAIL:
                continue
            if frame.index != expected:
                self._ears.trigger.reset()
            expected = frame.index + 1
            if cue := self._ears.trigger.hear(frame.samples):
                return cue
        return None

    async def _turn(self, cue: Cue) -> None:
        outcome = "shutdown"
        with bound_contextvars(turn_id=next(self._turn_ids)):
            log.info("wake", word=cue.word, score=round(cue.score, 3))
            self._stages.clear()
            try:
                await self._converse(cue)
                outcome = "ok"
            except TurnEnded as ended:
                outcome = ended.outcome
            except DeviceLost:
                outcome = "device_lost"
                raise
            finally:
                self._enter(IDLE)
                log.info("turn", outcome=outcome, **self._stages)

    async def _converse(self, cue: Cue) -> None:
        recording = Recording(cue, self._ears.listener(cue), self._heard_until)
        exchange = Exchange(self._backend.converse(recording.request), Playback(self._speaker))
        async with running(exchange.run()):
            await self._beep(recording)
            await self._record(recording, exchange)
            await self._think(exchange)
            await self._play(exchange.reply)

    async def _beep(self, recording: Recording) -> None:
        beep = self._speaker.play(tones.beep(self._speaker.rate))
        self._enter(BEEPING, _BEEP_BOUND)
        recording.beep_gone_at = math.inf
        async with running(beep.wait()) as sounded:
            while frame := await self._next(sounded):
                recording.add(frame)
        recording.beep_gone_at = self._speaker.quiet_at + _BEEP_ECHO

    async def _record(self, recording: Recording, exchange: Exchange) -> None:
        self._enter(RECORDING, recording.cap + _RECORDING_GRACE)
        with suppress(Overstayed):  # frames were lost, and the rest is still worth answering
            while not recording.reason:
                if frame := await self._next(exchange.heard_enough, exchange.answered):
                    recording.add(frame)
                else:
                    recording.reason = "backend"
        origin = self._microphone.origin
        start, end = round(recording.start - origin, 3), round(recording.end - origin, 3)
        log.info("utterance", start=start, end=end, reason=recording.reason or "cap")
        if recording.reason == "no_speech":
            raise TurnEnded("no_speech")
        recording.request.end()

    async def _think(self, exchange: Exchange) -> None:
        self._enter(THINKING, self._settings.backend.timeout)
        while await self._next(exchange.answered):
            pass
        if not exchange.reply.seconds:
            raise TurnEnded("error" if exchange.error else "empty")

    async def _play(self, reply: Playback) -> None:
        reply.start()
        self._enter(PLAYBACK)
        async with running(reply.wait(_ECHO_TAIL)) as sounded:
            while not sounded.is_set():
                grace = _PLAYBACK_GRACE if reply.finished else _LONGEST_GAP
                self._watchdog.move(reply.due + grace)
                await self._next(sounded)
        if reply.failure:
            raise TurnEnded("speaker_failed")

    async def _next(self, *events: asyncio.Event) -> Frame | None:
        """The next frame, or None once one of `events` is set."""
        watchdog, unplugged = self._watchdog, self._microphone.unplugged
        frame = await self._inbox.next(*events, watchdog.expired, watchdog.starved, unplugged)
        if frame:
            watchdog.feed()
            self._heard_until = frame.end
            return self._ears.prepare(frame)
        if unplugged.is_set() or watchdog.starved.is_set():
            raise DeviceLost("unplugged" if unplugged.is_set() else "it sends no audio")
        if watchdog.expired.is_set():
            log.warning("watchdog", state=self.state)
            raise Overstayed
        return None

    def _enter(self, state: State, bound: float = math.inf) -> None:
        self._watchdog.arm(bound)
        if state is self.state is IDLE:
            return
        if state not in MOVES[self.state]:
            raise RuntimeError(f"illegal move from {self.state} to {state}")
        if self.state and self.state is not IDLE:
            self._stages[f"{self.state.lower()}_ms"] = round((now() - self._entered_at) * 1000)
        self.state, self._entered_at = state, now()
        log.info("state", state=state.value)
