"""What happens in the daemon, as typed data, and the status that follows from it.

Whoever owns a fact emits its changes. Everybody else reads `Hub.status`, or subscribes.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum, auto
from typing import Literal, TypeAlias

from msgspec import Struct

Cause: TypeAlias = Literal["word", "manual", "speech", "follow_up", "barge_in"]


class State(StrEnum):
    IDLE = "IDLE"
    BEEPING = "BEEPING"
    RECORDING = "RECORDING"
    THINKING = "THINKING"
    PLAYBACK = "PLAYBACK"


class Outcome(StrEnum):
    OK = auto()
    EMPTY = auto()
    NO_SPEECH = auto()
    INTERRUPTED = auto()
    STOPPED = auto()
    MUTED = auto()
    ERROR = auto()
    TIMEOUT = auto()
    SPEAKER_FAILED = auto()
    DEVICE_LOST = auto()
    SHUTDOWN = auto()
    DROPPED = auto()  # of an announcement that never got its turn

    @property
    def succeeded(self) -> bool:
        return self in (self.OK, self.EMPTY)

    @property
    def failed(self) -> bool:
        return self in (self.ERROR, self.TIMEOUT, self.SPEAKER_FAILED, self.DEVICE_LOST)

    @property
    def heard(self) -> bool:
        """The reply was played to its end, or to where somebody ended it."""
        return self.succeeded or self in (self.INTERRUPTED, self.STOPPED)


class Part(StrEnum):
    """What can have a lasting problem."""

    DEVICE = "device"
    MICROPHONE = "microphone"
    SPEAKER = "speaker"
    BACKEND = "back end"
    WAKE_WORD = "wake word"


class Trouble(StrEnum):
    MICROPHONE_SILENT = auto()
    MICROPHONE_CLIPPING = auto()
    SPEAKER_FAILED = auto()
    DEFAULT_DEVICE = auto()
    MODEL_UNUSABLE = auto()
    RECORDING_LOST = auto()
    PROFILE_IGNORED = auto()
    PROFILE_MISMATCH = auto()
    WAKE_WORDS_IGNORED = auto()
    STATE_UNREADABLE = auto()
    TIMERS_LOST = auto()
    CONTROL_UNAVAILABLE = auto()
    BUTTONS_UNAVAILABLE = auto()
    COMMAND_FAILED = auto()
    CONNECTION_REFUSED = auto()
    DISCOVERY_FAILED = auto()
    INTERNAL_ERROR = auto()


class Player(StrEnum):
    IDLE = auto()
    PLAYING = auto()
    PAUSED = auto()


class Presence(StrEnum):
    READY = auto()
    WAITING = auto()
    LOST = auto()
    BUSY = auto()
    LENT = auto()


class Event(Struct, frozen=True):
    pass


class Started(Event, frozen=True):
    device: str
    origin: float  # when the first sample was captured


class Ended(Event, frozen=True):
    error: str | None = None
    traceback: str | None = None


class StateChanged(Event, frozen=True):
    state: State


class TurnBegan(Event, frozen=True):
    number: int


class Woke(Event, frozen=True):
    word: str
    score: float


class Recorded(Event, frozen=True):
    start: float
    end: float
    reason: str


class Transcribed(Event, frozen=True):
    text: str
    final: bool


class Replied(Event, frozen=True):
    text: str


class BargedIn(Event, frozen=True):
    mode: str


class TurnDone(Event, frozen=True):
    outcome: Outcome
    trigger: Cause | Literal["announcement"]
    figures: dict[str, float]
    number: int
    time: float  # seconds since the first captured sample

    @property
    def was_request(self) -> bool:
        return self.trigger != "announcement"


class MuteChanged(Event, frozen=True):
    muted: bool


class VolumeChanged(Event, frozen=True):
    volume: float


class MusicChanged(Event, frozen=True):
    state: Player
    source: str | None


class MusicFailed(Event, frozen=True):
    source: str
    cause: str
    fix: str | None
    was_playing: bool


class Hushed(Event, frozen=True):
    """Somebody said a stop word, and there was no reply or alarm for it to end."""


class TimerChanged(Event, frozen=True):
    change: str
    name: str
    seconds: int  # that are left, or by which it was missed


class WordsChanged(Event, frozen=True):
    words: tuple[str, ...]
    chosen: bool  # in Home Assistant, and not in the settings


class SettingChosen(Event, frozen=True):
    key: str
    value: str | float


class ProfileChanged(Event, frozen=True):
    name: str | None
    barge_in: str


class DeviceChanged(Event, frozen=True):
    presence: Presence
    device: str | None
    cause: str | None = None
    fix: str | None = None


class SpeakerChanged(Event, frozen=True):
    device: str | None


class DelayLearnt(Event, frozen=True):
    seconds: float | None


class FramesLost(Event, frozen=True):
    count: int
    cause: Literal["overflow", "stall", "slow_consumer"]


class Underflowed(Event, frozen=True):
    count: int


class BackendFailed(Event, frozen=True):
    stage: str
    cause: str
    detail: str | None = None


class BackendRetried(Event, frozen=True):
    stage: str
    cause: str


class BackendDeclined(Event, frozen=True):
    cause: str


class BackendAway(Event, frozen=True):
    cause: str
    fix: str | None = None
    was_here: bool = False


class Problem(Event, frozen=True):
    trouble: Trouble
    cause: str
    fix: str | None = None
    about: Mapping[str, str | None] = {}


class Mended(Event, frozen=True):
    part: Part


Emit: TypeAlias = Callable[[Event], object]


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
