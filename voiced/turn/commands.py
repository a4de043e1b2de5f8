"""How the rest of the daemon asks things of the machine, which alone changes state.

A command meets the table when it is sent, and again whenever the machine looks for one or the
device goes. So none outlives the situation that it was meant for.
"""

import asyncio
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar, Literal, TypeAlias

from voiced.audio.tape import Lane
from voiced.backends.protocol import Events
from voiced.errors import VoicedError
from voiced.events import DeviceChanged, Event, MuteChanged, Outcome, State
from voiced.hub import Status

_MOST_WAITING = 16


@dataclass(eq=False)
class Stop:
    """End the turn."""

    only: "Announce | None" = None  # if that is still the turn


class Mute:
    """Drop the request that is being recorded."""


class Wake:
    """Begin a turn, as the wake word does."""


@dataclass(eq=False)
class Announce:
    """A reply to no request, in a turn of its own."""

    cause: ClassVar[Literal["announcement"]] = "announcement"
    events: Events
    lane: Lane = Lane.VOICE
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)

    def settle(self, outcome: Outcome) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)


class Ring(Announce):
    """An alarm. The wake word ends it in any mode, and a stop only while it sounds."""


Command: TypeAlias = Stop | Mute | Wake | Ring | Announce


class Fate(Enum):
    ACT = auto()
    KEEP = auto()
    DROP = auto()


ACT, KEEP, DROP = Fate

# fmt: off
_KINDS =            [Stop, Mute, Wake, Ring, Announce]  # most urgent first
_FATES = {
    None:            [DROP, DROP, DROP, KEEP, DROP],  # there is no device
    State.IDLE:      [DROP, DROP, ACT,  ACT,  ACT],
    State.BEEPING:   [ACT,  ACT,  DROP, KEEP, KEEP],
    State.RECORDING: [ACT,  ACT,  DROP, KEEP, KEEP],
    State.THINKING:  [ACT,  DROP, ACT,  KEEP, KEEP],
    State.PLAYBACK:  [ACT,  DROP, ACT,  KEEP, KEEP],
}
# fmt: on


class Commands:
    def __init__(self, status: Status) -> None:
        self.arrived = asyncio.Event()
        """Set if a command has come since the last `take`."""
        self._status = status
        self._waiting: list[Command] = []

    def send(self, command: Command) -> None:
        self._waiting.append(command)
        self._waiting.sort(key=lambda waiting: _KINDS.index(type(waiting)))
        self._drop_the_untimely()
        self.arrived.set()

    def stop(self) -> None:
        """Whoever wants quiet also wants it from the announcements that wait."""
        self._drop(*(c for c in self._waiting if type(c) in (Wake, Announce)))
        self.send(Stop())

    async def announce(self, command: Announce) -> Outcome:
        """Cancelling this withdraws `command`, or stops it if it has begun."""
        waiting = sum(type(other) is Announce for other in self._waiting)
        if waiting >= _MOST_WAITING and not isinstance(command, Ring):
            raise VoicedError(f"{_MOST_WAITING} announcements are already waiting")
        self.send(command)
        try:
            return await asyncio.shield(command.outcome)
        finally:
            if command in self._waiting:
                self._drop(command)
            else:
                self.send(Stop(only=command))

    def take(self) -> Command | None:
        """The most urgent of those to be acted on now."""
        if self.arrived.is_set():
            self.arrived = asyncio.Event()
        if not self._waiting:
            return None
        self._drop_the_untimely()
        due = next((command for command in self._waiting if self._fate(command) is ACT), None)
        if due:
            self._waiting.remove(due)
        return due

    def on_event(self, event: Event) -> None:
        match event:
            case MuteChanged(muted=True):
                self._drop(*(c for c in self._waiting if isinstance(c, Wake)))
                self.send(Mute())
            case DeviceChanged():
                self._drop_the_untimely()

    def _fate(self, command: Command) -> Fate:
        if isinstance(command, Stop) and command.only and command.only.outcome.done():
            return DROP
        state = self._status.state if self._status.capturing else None
        return _FATES[state][_KINDS.index(type(command))]

    def _drop_the_untimely(self) -> None:
        untimely = (command for command in self._waiting if self._fate(command) is DROP)
        self._drop(*untimely, outcome=Outcome.DEVICE_LOST)

    def _drop(self, *commands: Command, outcome: Outcome = Outcome.DROPPED) -> None:
        for command in commands:
            self._waiting.remove(command)
            if isinstance(command, Announce):
                command.settle(outcome)
