"""Hands each event to its listeners, and keeps the status that follows from them.

Whoever owns a fact emits its changes. Everybody else reads `Hub.status`, or subscribes.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from voiced.events import (
    BackendAway,
    BackendFailed,
    DelayLearnt,
    DeviceChanged,
    Emit,
    Event,
    FramesLost,
    Mended,
    MusicChanged,
    MusicFailed,
    MuteChanged,
    Outcome,
    Part,
    Player,
    Presence,
    Problem,
    SpeakerChanged,
    Started,
    State,
    StateChanged,
    Trouble,
    TurnBegan,
    TurnDone,
    Underflowed,
    VolumeChanged,
    Woke,
    WordsChanged,
)


class Status:
    def __init__(self) -> None:
        self.state = State.IDLE
        self.turn: int | None = None
        self.last_turn: TurnDone | None = None
        self.device: str | None = None
        self.speaker: str | None = None
        self.device_fix: str | None = None
        self.presence: Presence | None = None
        self.echo_delay: float | None = None
        self.muted = False
        self.volume = 1.0
        self.music = MusicChanged(Player.IDLE, None)
        self.words: tuple[str, ...] = ()
        self.problems: dict[Part, str] = {}
        self.counters = Counter(dict.fromkeys(_COUNTERS, 0))
        self.origin = math.nan
        self._clock: Callable[[], float] | None = None

    @property
    def capturing(self) -> bool:
        return self.presence is Presence.READY

    @property
    def elapsed(self) -> float | None:
        """Seconds since the first captured sample."""
        return round(self._clock() - self.origin, 3) if self._clock else None

    @property
    def summary(self) -> str:
        if self.presence is None:
            return "Starting"
        if not self.capturing:
            return f"Waiting for a device: {self.problems[Part.DEVICE]}"
        deaf = Part.MICROPHONE in self.problems
        idle = "Muted" if self.muted else "Deaf" if deaf else "Listening"
        doing = idle if self.state is State.IDLE else self.state.capitalize()
        problems = (f"{part}: {cause}" for part, cause in self.problems.items())
        return "; ".join([f"{doing} on {self.device}", *problems])

    def apply(self, event: Event) -> None:
        self.counters.update(_counts(event))
        for part, cause in _problems(event).items():
            if cause:
                self.problems[part] = cause
            else:
                self.problems.pop(part, None)
        match event:
            case Started(device, origin):
                self.device, self.presence, self.origin = device, Presence.READY, origin
                self._clock = asyncio.get_running_loop().time
            case SpeakerChanged(speaker):
                self.speaker = speaker
            case DeviceChanged(presence, name, _, fix):
                self.presence, self.device_fix = presence, fix
                self.device = name if self.capturing else self.device
            case StateChanged(state):
                self.state = state
            case TurnBegan(number):
                self.turn = number
            case TurnDone():
                self.turn, self.last_turn = None, event
            case MuteChanged(muted):
                self.muted = muted
            case VolumeChanged(volume):
                self.volume = volume
            case MusicChanged():
                self.music = event
            case MusicFailed(was_playing=True):
                self.music = MusicChanged(Player.IDLE, None)
            case WordsChanged(words):
                self.words = words
            case DelayLearnt(seconds):
                self.echo_delay = seconds


_COUNTERS = (
    "wakes", "turns", "frames_lost", "devices_lost", "speaker_failures", "speaker_underflows",
    "overstays", "sent", "failed",
)  # fmt: skip


def _counts(event: Event) -> dict[str, int]:
    match event:
        case Woke():
            return {"wakes": 1}
        case FramesLost(count):
            return {"frames_lost": count}
        case DeviceChanged(Presence.LOST):
            return {"devices_lost": 1}
        case Problem(Trouble.SPEAKER_FAILED):
            return {"speaker_failures": 1}
        case Underflowed(count):
            return {"speaker_underflows": count}
        case TurnDone(outcome):
            return {
                "turns": 1,
                "overstays": outcome is Outcome.TIMEOUT,
                "sent": outcome.succeeded and event.was_request,
                "failed": outcome.failed,
            }
    return {}


def _problems(event: Event) -> dict[Part, str | None]:
    """Those that `event` begins, and with None those that it ends."""
    match event:
        case Started():
            return {Part.DEVICE: None}
        case DeviceChanged(cause=cause):
            return {Part.DEVICE: cause}
        case Problem(Trouble.MICROPHONE_SILENT, cause):
            return {Part.MICROPHONE: cause}
        case Problem(Trouble.SPEAKER_FAILED, cause):
            return {Part.SPEAKER: cause}
        case BackendFailed(stage, cause):
            return {Part.BACKEND: f"{stage}: {cause}"}
        case BackendAway(cause):
            return {Part.BACKEND: cause}
        case WordsChanged(words):
            return {Part.WAKE_WORD: None if words else "none is chosen"}
        case SpeakerChanged():
            return {Part.SPEAKER: None}
        case Mended(part):
            return {part: None}
        case TurnDone(outcome):
            proved = {
                Part.SPEAKER: outcome is Outcome.OK,
                Part.BACKEND: outcome.succeeded and event.was_request,
            }
            return {part: None for part in proved if proved[part]}
    return {}


class Hub:
    def __init__(self) -> None:
        self.status = Status()
        self._listeners: list[Emit] = []

    def emit(self, event: Event) -> None:
        """Listeners are called at once, and see the status that `event` led to."""
        self.status.apply(event)
        for listener in tuple(self._listeners):
            listener(event)

    @contextmanager
    def subscribe(self, listener: Emit) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    async def until(self, condition: Callable[[Status], object]) -> None:
        met = asyncio.Event()
        with self.subscribe(lambda event: met.set() if condition(self.status) else None):
            if not condition(self.status):
                await met.wait()
