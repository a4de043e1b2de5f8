"""What happens in the daemon, as typed data."""

from collections.abc import Callable, Mapping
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
