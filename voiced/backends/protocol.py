"""What a back end is: speech goes in as it is captured, and events come out as they happen."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from voiced.audio.ffmpeg import Track
from voiced.audio.frames import RATE, Samples, Sound, silence
from voiced.errors import VoicedError
from voiced.events import Outcome
from voiced.hub import Hub
from voiced.settings.schema import Settings
from voiced.tasks import now

VOLUME_STEP = 0.1


class Request:
    """One utterance, at 16 kHz. It is kept whole, so that a retry can read it again."""

    def __init__(self, word: str | None = None) -> None:
        self.word = word
        self.finished = asyncio.Event()
        self.spoken = self.pause = 0.0
        """The seconds up to the end of the last speech, and since."""
        self._chunks: list[Samples] = []
        self._news = asyncio.Event()

    def add(self, samples: Samples, is_pause: bool = False) -> None:
        self.pause += len(samples) / RATE
        if not is_pause:
            self.spoken, self.pause = self.spoken + self.pause, 0.0
        self._chunks.append(samples)
        self._news.set()

    def end(self) -> None:
        self.finished.set()
        self._news.set()

    @property
    def samples(self) -> Samples:
        """What has been captured so far."""
        return np.concatenate([silence(0), *self._chunks])

    async def stream(self) -> AsyncIterator[Samples]:
        """The speech from its start, then live until it ends."""
        sent = 0
        while sent < len(self._chunks) or not self.finished.is_set():
            if sent < len(self._chunks):
                sent += 1
                yield self._chunks[sent - 1]
            else:
                self._news.clear()
                await self._news.wait()

    async def whole(self) -> Samples:
        await self.finished.wait()
        return self.samples


@dataclass(frozen=True)
class SpeechEnded:
    """The back end has heard enough."""


@dataclass(frozen=True)
class Transcript:
    text: str
    final: bool


@dataclass(frozen=True)
class Stage:
    """What the back end waits for from now on. It names timings, and the cause of a timeout."""

    name: str


@dataclass(frozen=True)
class Sentence:
    """The words of the audio that follows."""

    text: str


@dataclass(frozen=True)
class FollowUp:
    """The reply expects an answer."""


Event: TypeAlias = SpeechEnded | Transcript | Stage | Sentence | Sound | FollowUp
Events: TypeAlias = AsyncGenerator[Event, None]


class BackendError(VoicedError):
    """Ends the turn. Any other exception from a back end is a bug, and ends the process."""

    def __init__(
        self, stage: str, cause: str, detail: str | None = None, fix: str | None = None
    ) -> None:
        """`detail` is what a peer said. It may quote the person, so it is logged as `text`."""
        super().__init__(f"{stage}: {cause}")
        self.stage, self.cause, self.detail, self.fix = stage, cause, detail or None, fix


class Unfit(VoicedError):
    """All that a check has found wrong."""

    def __init__(self, faults: Sequence[VoicedError]) -> None:
        super().__init__("; ".join(fault.cause for fault in faults))
        self.faults = faults


def reason_for(error: OSError) -> str:
    """asyncio puts "Connect call failed" where the system's own words are more use."""
    if type(error).__module__ == "builtins" and error.errno:
        return os.strerror(error.errno)
    return error.strerror or "the connection failed"


@dataclass(eq=False)
class Timer:
    name: str  # or empty
    seconds: float  # as it was first set
    ends: float  # on the loop's clock, which nobody can set
    paused_at: float | None = None

    @property
    def left(self) -> float:
        return self.ends - (now() if self.paused_at is None else self.paused_at)


class Timers(Protocol):
    """A change is in force at once, and raises `VoicedError` if it passes a limit."""

    def pending(self) -> list[Timer]:
        """The soonest first."""

    def ringing(self) -> list[Timer]: ...
    def just_rang(self) -> list[Timer]: ...
    def start(self, seconds: float, name: str) -> Timer: ...
    def extend(self, timer: Timer, seconds: float) -> None: ...
    def pause(self, timer: Timer, paused: bool) -> None: ...
    def cancel(self, timer: Timer) -> None: ...
    async def saved(self) -> None: ...


class NotPlayed(VoicedError):
    """Music did not begin, which has been logged."""

    def __init__(self, name: str, reason: VoicedError) -> None:
        super().__init__(f"cannot play {name}: {reason.cause}", reason.fix)
        self.reason = reason.cause


class Music(Protocol):
    """`hub.status.music` has its state. A refusal raises `VoicedError`."""

    def find(self, source: str) -> Track: ...
    async def play(self, track: Track) -> None: ...
    async def enqueue(self, track: Track) -> None: ...
    def clear_queue(self) -> None: ...
    def pause(self, paused: bool) -> None: ...
    def stop(self) -> None: ...


class Preferences(Protocol):
    """How the daemon listens. A change that cannot be made raises `VoicedError`."""

    settings: Settings
    word_folder: Path | None
    """A model that is put here becomes a known word."""

    @property
    def typed_word(self) -> str: ...
    def known_words(self) -> Mapping[str, str]: ...
    def choose_words(self, names: Sequence[str]) -> Awaitable[None]: ...
    def type_word(self, text: str) -> Awaitable[None]: ...
    def set_sensitivity(self, name: str, value: float) -> Awaitable[None]: ...
    def set_barge_in(self, mode: str) -> Awaitable[None]: ...


class Host(Protocol):
    """The daemon, as a back end or the control socket may use it.

    A change that returns an awaitable is in force at once. Awaiting it waits until it is saved.
    """

    hub: Hub

    @property
    def timers(self) -> Timers: ...
    @property
    def music(self) -> Music: ...
    @property
    def preferences(self) -> Preferences: ...

    def wake(self) -> None: ...
    def stop(self) -> None: ...
    def mute(self, muted: bool) -> Awaitable[None]: ...
    def set_volume(self, volume: float) -> Awaitable[None]: ...
    async def announce(self, events: Events) -> Outcome: ...
    async def ring(self) -> None: ...


class Backend(ABC):
    @abstractmethod
    def converse(self, request: Request) -> Events:
        """Called as the recording begins. Closing the generator must abandon all its work."""

    async def serve(self, host: Host) -> None:  # noqa: B027
        """What it does between turns, for as long as the daemon runs."""

    async def check(self) -> str:
        """Make sure that a turn could work, with no side effect, and say what was found."""
        return "it needs nothing"


@runtime_checkable
class Speaks(Protocol):
    def say(self, text: str) -> Events: ...

    def tell_of(self, timer: Timer, late: float) -> Events:
        """That it has ended: now, or `late` seconds ago while the daemon was down."""


@runtime_checkable
class Transcribes(Protocol):
    async def transcribe(self, request: Request) -> str:
        """What was said, with nothing done about it."""


@runtime_checkable
class Pairs(Protocol):
    def pairing(self) -> dict[str, Any]:
        """What its other side must be told."""
