"""The one coroutine that owns the state.

Every wait is `_next`: the next frame as the ears heard it, unless an Event is set, a command ends
the turn or the watchdog has expired. Frames therefore never wait, whatever the speaker or a back
end is doing, and a turn reads from top to bottom. What a frame may do depends on when it was
captured, not on when it is dequeued. A turn that cannot go on raises `TurnEnded`, and the
`async with` blocks on the way out cancel its work.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Callable
from contextlib import aclosing, suppress
from itertools import count

from msgspec.structs import replace

from voiced.audio.archive import WAKES, Archive
from voiced.audio.capture import DeviceLost, Microphone
from voiced.audio.mixer import Mixer
from voiced.audio.playback import Playback
from voiced.audio.sounds import Sounds
from voiced.audio.tape import Lane
from voiced.backends.protocol import Backend, Events
from voiced.events import (
    BargedIn,
    Event,
    Hushed,
    MuteChanged,
    Outcome,
    Recorded,
    State,
    StateChanged,
    TurnBegan,
    TurnDone,
    Woke,
)
from voiced.hearing.ears import Ears
from voiced.hearing.heard import Cue, Heard
from voiced.hearing.interruption import CutIn, Duck, Interruption, Remark
from voiced.hearing.words import Want
from voiced.hub import Hub
from voiced.settings.schema import Settings
from voiced.tasks import now, running
from voiced.turn.commands import Announce, Commands, Mute, Ring, Stop, Wake
from voiced.turn.exchange import Exchange
from voiced.turn.inbox import Inbox
from voiced.turn.recording import Recording
from voiced.turn.remarks import Remarks
from voiced.turn.watchdog import Watchdog

IDLE, BEEPING, RECORDING, THINKING, PLAYBACK = State

MOVES: dict[State | None, set[State]] = {
    None: {IDLE},
    IDLE: {BEEPING, RECORDING, THINKING},
    BEEPING: {RECORDING, IDLE},
    RECORDING: {THINKING, IDLE},
    THINKING: {PLAYBACK, IDLE},
    PLAYBACK: {IDLE},
}

_BEEP_GRACE = 0.8
_RECORDING_GRACE = 0.5
_PLAYBACK_BOUND = 630.0  # the longest reply, and some gaps
_HEARING_OUT = 0.75
_DUCKED, _DUCK_SECONDS = 0.2, 0.25
_MOST_BARGE_INS = 5


class TurnEnded(Exception):
    """Leaves a turn from wherever it is. `sequel` begins another at once."""

    def __init__(self, outcome: Outcome, sequel: Cue | None = None) -> None:
        self.outcome, self.sequel = outcome, sequel


class Overstayed(Exception):
    """The watchdog has expired. Each state knows what to make of that."""


class Machine:
    def __init__(
        self,
        settings: Callable[[], Settings],
        hub: Hub,
        commands: Commands,
        microphone: Microphone,
        mixer: Mixer,
        ears: Ears,
        backend: Backend,
        archive: Archive,
        sounds: Sounds,
    ) -> None:
        self.frames_taken = 0
        self._settings, self._hub, self._commands = settings, hub, commands
        self._microphone, self._mixer, self._ears = microphone, mixer, ears
        self._backend, self._archive, self._sounds = backend, archive, sounds
        self._inbox = Inbox(microphone.queue)
        self._turn_ids = count(1)
        self._state: State | None = None
        self._want = Want.CUE  # in the turn that is under way, or in the last
        self._entered_at = self._heard_until = self._muted_until = -math.inf
        self._figures: dict[str, float] = {}

    async def run(self, until: asyncio.Event) -> None:
        """Take turns. Returns from IDLE when the card should be reopened; raises `DeviceLost`."""
        self._watchdog, failed = Watchdog(), self._mixer.failed
        with self._hub.subscribe(self._on_event):
            async with running(self._watchdog.run()), aclosing(self._inbox):
                self._enter(IDLE)
                while not (until.is_set() or failed.is_set()):
                    if opening := await self._idle(until, failed):
                        await self._conversation(opening)
        if failed.is_set() and self._mixer.present:
            raise DeviceLost("its speaker has stopped")

    async def _idle(self, *events: asyncio.Event) -> Cue | Announce | None:
        match self._commands.take():
            case Wake():
                return Cue("manual")
            case Announce() as announcement:
                return announcement
        heard = await self._next(*events, self._commands.arrived)
        if heard and heard.says_stop:
            self._hub.emit(Hushed())
        return heard.cue if heard else None

    async def _conversation(self, opening: Cue | Announce) -> None:
        """Turns that follow one another. A television must not be able to keep them going."""
        unprompted: Counter[str] = Counter()
        limits = Counter(follow_up=self._settings().listen.follow_ups, barge_in=_MOST_BARGE_INS)
        if isinstance(opening, Announce):
            limits["follow_up"] += 1  # for the answer to its own question
        while (sequel := await self._turn(opening)) and not self._hub.status.muted:
            opening = sequel
            if sequel.beeps:
                unprompted.clear()
            else:
                unprompted[sequel.cause] += 1
            if not unprompted <= limits:
                break

    async def _turn(self, opening: Cue | Announce) -> Cue | None:
        """Returns the cue for a turn that follows at once."""
        outcome, sequel, self._figures = Outcome.SHUTDOWN, None, {"leak": 0.0}
        self._hub.emit(TurnBegan(number := next(self._turn_ids)))
        try:
            if isinstance(opening, Cue):
                sequel = await self._converse(opening)
            else:
                sequel = await self._announce(opening)
            outcome = Outcome.OK
        except TurnEnded as ended:
            outcome, sequel = ended.outcome, ended.sequel
        except DeviceLost:
            outcome = Outcome.DEVICE_LOST
            raise
        finally:
            self._enter(IDLE)
            time = self._hub.status.elapsed or 0
            self._hub.emit(TurnDone(outcome, opening.cause, self._figures, number, time))
            if isinstance(opening, Announce):
                opening.settle(outcome)
        return sequel

    async def _converse(self, cue: Cue) -> Cue | None:
        self._want = Want.REQUEST
        if cue.word:
            self._archive.keep(cue.evidence, WAKES)
            self._hub.emit(Woke(cue.word.name, cue.word.score))
        listener, sieve = self._ears.listener(cue), self._ears.sieve(self._mixer.tape)
        recording = Recording(cue, listener, sieve, self._heard_until)
        stop_words = self._settings().barge_in.stop_words if cue.may_be_stop else ()
        exchange = self._exchange(self._backend.converse(recording.request), Lane.VOICE, stop_words)
        async with running(exchange.run()):
            if cue.beeps:
                await self._beep(recording)
            try:
                await self._record(recording, exchange)
                return await self._answer(exchange, Want.CUT_IN)
            finally:
                said_stop = recording.reason == "stop_word" or exchange.called_off
                if said_stop and not cue.interrupts:
                    self._hub.emit(Hushed())

    async def _announce(self, announcement: Announce) -> Cue | None:
        want = Want.DISMISSAL if isinstance(announcement, Ring) else Want.CUT_IN
        exchange = self._exchange(announcement.events, announcement.lane)
        async with running(exchange.run()):
            return await self._answer(exchange, want)

    async def _beep(self, recording: Recording) -> None:
        beep = self._sounds.prepare("wake", self._mixer)
        self._enter(BEEPING, _BEEP_GRACE + (beep.seconds if beep else 0))
        if not beep:
            return
        async with running(self._mixer.play(beep)) as sounded:
            with suppress(Overstayed):
                while heard := await self._next(sounded):
                    recording.add(heard)

    async def _record(self, recording: Recording, exchange: Exchange) -> None:
        self._enter(RECORDING, recording.cap + _RECORDING_GRACE)
        with suppress(Overstayed):  # frames were lost, and the rest is still worth answering
            while not recording.reason:
                if heard := await self._next(exchange.heard_enough, exchange.answered):
                    recording.add(heard)
                else:
                    recording.reason = "backend"
        if recording.reason not in ("silence", "no_speech", "stop_word"):
            self._ears.cut_off()
        start, end = (time - self._microphone.origin for time in (recording.start, recording.end))
        self._hub.emit(Recorded(start, end, recording.reason or "cap"))
        if recording.reason == "no_speech":
            raise TurnEnded(Outcome.NO_SPEECH)
        if recording.reason == "stop_word":
            raise TurnEnded(Outcome.STOPPED)
        recording.request.end()
        self._archive.keep(recording.request.samples)

    async def _answer(self, exchange: Exchange, want: Want) -> Cue | None:
        """Returns the cue for a follow-up, if the reply wants one."""
        settings, began, self._want = self._settings(), now(), want
        mode = "wake" if want is Want.DISMISSAL else settings.barge_in.mode
        interruption = Interruption(replace(settings.barge_in, mode=mode))
        try:
            self._enter(THINKING, settings.backend.timeout)
            await self._attend(exchange, interruption, exchange.answered)
            if exchange.reply.seconds:
                async with running(exchange.remarks.run()):
                    await self._play(exchange, interruption)
        except Overstayed:
            exchange.give_up(settings.backend.timeout)
            raise TurnEnded(Outcome.TIMEOUT) from None
        finally:
            self._figures |= exchange.timings(since=began) | {"leak": round(interruption.leak, 4)}
        if exchange.failed:
            raise TurnEnded(Outcome.ERROR)
        if not exchange.reply.seconds:
            raise TurnEnded(Outcome.STOPPED if exchange.called_off else Outcome.EMPTY)
        return interruption.follow_up(exchange.remarks.unread) if exchange.follow_up else None

    async def _play(self, exchange: Exchange, interruption: Interruption) -> None:
        self._enter(PLAYBACK, _PLAYBACK_BOUND)
        reply = exchange.reply
        async with running(self._mixer.play(reply, lambda: self._ears.echo_tail)) as sounded:
            await self._attend(exchange, interruption, sounded)
        if reply.starved:
            raise Overstayed
        if reply.failure:
            raise TurnEnded(Outcome.SPEAKER_FAILED)
        if not (exchange.follow_up or self._hub.status.muted):
            # IDLE would forget the start of what somebody began to say as the reply ended.
            self._watchdog.arm(_HEARING_OUT)
            with suppress(Overstayed):
                await self._attend(exchange, interruption)
            self._yield_to(interruption.conclude())

    async def _attend(
        self, exchange: Exchange, interruption: Interruption, *done: asyncio.Event
    ) -> None:
        """Wait for `done`, or with none for the person to finish, unless they cut in."""
        while (done or interruption.undecided) and (heard := await self._next(*done)):
            match interruption.step(heard, replying=heard.frame.time >= exchange.reply.began_at):
                case Duck():
                    self._mixer.duck(Lane.VOICE, _DUCKED, _DUCK_SECONDS)
                case Remark() as remark:
                    exchange.remarks.add(remark)
                case CutIn() as cut_in:
                    self._yield_to(cut_in)
            if read := exchange.remarks.take():
                self._yield_to(interruption.understand(*read, exchange.is_asking))

    def _exchange(self, events: Events, lane: Lane, stop_words: tuple[str, ...] = ()) -> Exchange:
        reply = Playback(self._mixer.rate, lane, patience=self._settings().backend.timeout)
        return Exchange(events, reply, Remarks(self._backend), self._hub.emit, stop_words)

    def _yield_to(self, cut_in: CutIn | None) -> None:
        if cut_in:
            self._hub.emit(BargedIn(cut_in.mode))
            raise TurnEnded(Outcome.INTERRUPTED if cut_in.cue else Outcome.STOPPED, cut_in.cue)

    async def _next(self, *events: asyncio.Event) -> Heard | None:
        """The next frame, or None once one of `events` is set."""
        watchdog, microphone = self._watchdog, self._microphone
        while True:
            if microphone.failure or watchdog.starved.is_set():
                raise microphone.failure or DeviceLost("it sends no audio")
            if self._state is not IDLE:
                self._obey()
            if any(map(asyncio.Event.is_set, events)):
                return None
            if watchdog.expired.is_set():
                raise Overstayed
            alarms = watchdog.expired, watchdog.starved, microphone.ended, self._commands.arrived
            if frame := await self._inbox.next(*events, *alarms):
                watchdog.feed()
                self._mixer.check()
                self.frames_taken += 1
                self._heard_until = frame.end
                if frame.time >= self._muted_until and not self._hub.status.muted:
                    is_idle = self._state is IDLE and frame.end > self._entered_at
                    want = Want.CUE if is_idle else self._want
                    return self._ears.hear(frame, self._mixer.tape, want)

    def _obey(self) -> None:
        match self._commands.take():
            case Stop():
                raise TurnEnded(Outcome.STOPPED)
            case Mute():
                raise TurnEnded(Outcome.MUTED)
            case Wake():
                raise TurnEnded(Outcome.INTERRUPTED, Cue("manual"))

    def _on_event(self, event: Event) -> None:
        if isinstance(event, MuteChanged):
            self._muted_until = now()  # frames from before an unmute may still be on their way

    def _enter(self, state: State, bound: float = math.inf) -> None:
        self._watchdog.arm(bound)
        if state is self._state is IDLE:
            return
        if state not in MOVES[self._state]:
            raise RuntimeError(f"illegal move from {self._state} to {state}")
        if self._state and self._state is not IDLE:
            self._figures[f"{self._state.lower()}_ms"] = round((now() - self._entered_at) * 1000)
        self._state, self._entered_at = state, now()
        self._hub.emit(StateChanged(state))
