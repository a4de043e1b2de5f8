"""How the rest of the daemon asks things of the machine, which alone changes state."""

import asyncio
import math
from collections import deque
from dataclasses import dataclass, field

from voiced.backends.protocol import Events
from voiced.errors import VoicedError
from voiced.tasks import now

_MOST_WAITING = 16


@dataclass(frozen=True)
class Announcement:
    """A reply to no request. It waits for IDLE, then takes a turn of its own."""

    events: Events
    alarm: bool = False  # the wake word ends an alarm, even in half duplex
    outcome: asyncio.Future[str] = field(default_factory=asyncio.Future)

    def settle(self, outcome: str) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)


class Controls:
    def __init__(self) -> None:
        self.woken = asyncio.Event()
        self.stopped = asyncio.Event()
        self.announced = asyncio.Event()
        self.muted_until = -math.inf
        """Audio captured before this time is thrown away unheard."""
        self._announcements: deque[Announcement] = deque()

    @property
    def muted(self) -> bool:
        return self.muted_until == math.inf

    def mute(self, muted: bool) -> None:
        if muted != self.muted:
            self.muted_until = math.inf if muted else now()

    def wake(self) -> None:
        if self.muted:
            raise VoicedError("the microphone is muted")
        self.woken.set()

    def stop(self) -> None:
        self.take_wake()
        self.stopped.set()

    def announce(self, announcement: Announcement) -> None:
        if len(self._announcements) >= _MOST_WAITING:
            raise VoicedError(f"{_MOST_WAITING} announcements are already waiting")
        self._announcements.append(announcement)
        self.announced.set()

    # The machine takes each request once, and leaves a fresh Event for the next.

    def take_wake(self) -> bool:
        if woken := self.woken.is_set():
            self.woken = asyncio.Event()
        return woken

    def take_stop(self) -> bool:
        if stopped := self.stopped.is_set():
            self.stopped = asyncio.Event()
        return stopped

    def take_announcement(self) -> Announcement | None:
        if len(self._announcements) == 1:
            self.announced = asyncio.Event()
        return self._announcements.popleft() if self._announcements else None
