"""What a back end is: speech goes in as it is captured, and events come out as they happen."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from voiced.audio.frames import Samples, Sound, silence
from voiced.errors import VoicedError


class Request:
    """One utterance, at 16 kHz. It is kept whole, so that a retry can read it again."""

    def __init__(self, word: str | None = None) -> None:
        self.word = word
        self.ended = False
        self._chunks: list[Samples] = []
        self._news = asyncio.Event()

    def add(self, samples: Samples) -> None:
        self._chunks.append(samples)
        self._news.set()

    def end(self) -> None:
        self.ended = True
        self._news.set()

    @property
    def samples(self) -> Samples:
        """What has been captured so far."""
        return np.concatenate([silence(0), *self._chunks])

    async def stream(self) -> AsyncIterator[Samples]:
        """The speech from its start, then live until it ends."""
        sent = 0
        while sent < len(self._chunks) or not self.ended:
            if sent < len(self._chunks):
                sent += 1
                yield self._chunks[sent - 1]
            else:
                self._news.clear()
                await self._news.wait()

    async def whole(self) -> Samples:
        async for _ in self.stream():
            pass
        return self.samples


@dataclass(frozen=True)
class SpeechEnded:
    """The back end has heard enough."""


@dataclass(frozen=True)
class Transcript:
    text: str
    final: bool


@dataclass(frozen=True)
class FollowUp:
    """The reply expects an answer."""


Event: TypeAlias = SpeechEnded | Transcript | Sound | FollowUp
Events: TypeAlias = AsyncGenerator[Event, None]


class BackendError(VoicedError):
    """Ends the turn. Any other exception from a back end is a bug, and ends the process."""

    def __init__(self, stage: str, cause: str) -> None:
        super().__init__(f"{stage}: {cause}")
        self.stage, self.cause = stage, cause


class Backend(Protocol):
    async def check(self) -> str:
        """Make sure that a turn could work, with no side effect, and say what was found."""

    def converse(self, request: Request) -> Events:
        """Called as the recording begins. Closing the generator must abandon all its work."""
