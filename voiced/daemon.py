"""Puts the parts together. This is the only place that picks implementations."""

import asyncio
import time
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import structlog

from voiced import __version__
from voiced.audio.archive import Archive
from voiced.audio.capture import Microphone
from voiced.audio.card import Card
from voiced.audio.frames import decibels
from voiced.audio.playback import Speaker
from voiced.backends.command import Command
from voiced.backends.echo import Echo
from voiced.backends.protocol import Backend, Events
from voiced.config import Settings
from voiced.errors import VoicedError
from voiced.hearing.ears import Ears
from voiced.service.logbook import Logbook
from voiced.service.memory import Memory
from voiced.service.status import Status
from voiced.supervisor import Supervisor
from voiced.tasks import now
from voiced.turn.controls import Announcement, Controls
from voiced.turn.machine import Machine

log = structlog.get_logger()


def make_backend(settings: Settings) -> Backend:
    match settings.backend.kind:
        case "echo":
            return Echo()
        case "command":
            return Command(settings.backend.command)
        case "pipeline":
            from voiced.backends.pipeline import Pipeline

            return Pipeline(settings)


class Daemon:
    def __init__(
        self,
        settings: Settings,
        card: Card,
        logbook: Logbook,
        backend: Backend | None = None,
        state_folder: Path | None = None,
    ) -> None:
        self.status = Status()
        logbook.listeners.append(self.status)
        self.microphone, self.speaker = Microphone(), Speaker()
        self.ears = Ears(settings, partial(asyncio.get_running_loop().run_in_executor, None))
        self.controls = Controls()
        self.archive = Archive(settings.recordings)
        self.backend = backend or make_backend(settings)
        self.machine = Machine(
            settings, self.microphone, self.speaker, self.ears, self.backend,
            self.controls, self.archive,
        )  # fmt: skip
        self._supervisor = Supervisor(card, self.microphone, self.speaker, self.machine, logbook)
        self._card = card
        self._memory = Memory(state_folder and state_folder / "state.json")
        self._started = (now(), time.process_time())
        self._set_muted(self._memory.values.muted)

    async def run(self, *, wait_for_device: bool = True) -> NoReturn:
        """Run until cancelled. The caller closes the card."""
        await self._supervisor.run(wait_for_device)

    def progress(self) -> int:
        """Grows for as long as frames are consumed or the search for a device goes on."""
        return self.machine.frames_taken + self._supervisor.searches

    def report(self) -> dict[str, Any]:
        status, uptime = self.status, now() - self._started[0]
        cpu = (time.process_time() - self._started[1]) / max(uptime, 1)
        hearing = status.capturing and not status.muted
        return {
            "summary": status.summary,
            "state": status.state,
            "capturing": status.capturing,
            "muted": status.muted,
            "device": status.device,
            "formats": self._card.formats,
            "problems": status.problems,
            "level_db": round(decibels(self.ears.level if hearing else 0), 1),
            "counters": {"frames": self.machine.frames_taken, **status.counters},
            "last_turn": status.last_turn,
            "uptime": round(uptime),
            "cpu_percent": round(100 * cpu, 1),
            "version": __version__,
        }

    def wake(self) -> None:
        self._require_device()
        self.controls.wake()

    def stop(self) -> None:
        self.controls.stop()

    async def mute(self, muted: bool) -> None:
        self._set_muted(muted)
        await self._memory.update(muted=muted)

    async def announce(self, events: Events) -> str:
        """Play `events` when the machine is next idle, and return that turn's outcome."""
        self._require_device()
        self.controls.announce(announcement := Announcement(events))
        return await announcement.outcome

    def _set_muted(self, muted: bool) -> None:
        if muted != self.controls.muted:
            self.controls.mute(muted)
            log.info("mute", muted=muted)

    def _require_device(self) -> None:
        if not self.status.capturing:
            raise VoicedError(f"there is no sound device. {self.status.summary}")
