"""Puts the parts together. This is the only place that picks implementations."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import structlog

from voiced import __version__, profiles
from voiced.audio.archive import Archive
from voiced.audio.capture import Microphone
from voiced.audio.card import Card
from voiced.audio.devices import without_card_number
from voiced.audio.frames import decibels
from voiced.audio.playback import Speaker
from voiced.backends.command import Command
from voiced.backends.echo import Echo
from voiced.backends.protocol import Backend, Events
from voiced.config import Settings
from voiced.errors import VoicedError
from voiced.hearing.ears import Ears
from voiced.service.logbook import Entry, Logbook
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


def _profile_of(settings: Settings) -> profiles.Profile | None:
    path = profiles.find(settings.profile)
    return profiles.read(path) if path else None


class Daemon:
    def __init__(
        self,
        settings: Settings,
        card: Card,
        logbook: Logbook,
        backend: Backend | None = None,
        state_folder: Path | None = None,
        reread: Callable[[], Settings] | None = None,
    ) -> None:
        self._settings, self._reread = settings, reread
        self.status = Status()
        logbook.listeners += [self.status, self._compare_with_profile]
        self._profile = _profile_of(settings)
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

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[None]:
        """Let `voiced calibrate` have the card, then take up the profile that it has written."""
        self.controls.stop()
        async with self._supervisor.lend("voiced calibrate"):
            yield
            try:
                settings = self._reread() if self._reread else self._settings
                self.ears.configure(settings)
                self._profile = _profile_of(settings)
                log.info("profile", name=settings.profile, barge_in=settings.barge_in.mode)
            except VoicedError as error:
                log.warning("profile_ignored", cause=str(error))

    def _compare_with_profile(self, entry: Entry) -> None:
        if self._profile and entry["event"] in ("ready", "device_ready"):
            made_with, self._profile = self._profile.device, None  # say it once
            if made_with != without_card_number(entry["device"]):
                cause = f"the room profile was made with {made_with}"
                log.warning("profile_mismatch", cause=cause, fix="run `voiced calibrate`")

    def _set_muted(self, muted: bool) -> None:
        if muted != self.controls.muted:
            self.controls.mute(muted)
            log.info("mute", muted=muted)

    def _require_device(self) -> None:
        if not self.status.capturing:
            raise VoicedError(f"there is no sound device. {self.status.summary}")
