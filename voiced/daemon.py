"""Puts the parts together, and keeps them supplied with a sound card."""

import asyncio
from typing import NoReturn

import structlog

from voiced.audio.capture import Microphone
from voiced.audio.card import Card, NoDevice
from voiced.audio.playback import Speaker
from voiced.backends.echo import Echo
from voiced.backends.protocol import Backend
from voiced.config import Settings
from voiced.hearing.ears import Ears
from voiced.service.logbook import Logbook
from voiced.tasks import is_set_within, running
from voiced.turn.endings import DeviceLost
from voiced.turn.machine import Machine
from voiced.turn.watchdog import DEAF_AFTER

log = structlog.get_logger()

_RESCAN_SECONDS = 1.0


def make_backend(settings: Settings) -> Backend:
    return Echo()


class Daemon:
    def __init__(
        self, settings: Settings, card: Card, logbook: Logbook, backend: Backend | None = None
    ) -> None:
        self.microphone, self.speaker = Microphone(), Speaker()
        self.ears = Ears(settings)
        backend = backend or make_backend(settings)
        self.machine = Machine(settings, self.microphone, self.speaker, self.ears, backend)
        self._card, self._logbook = card, logbook
        self._loop = asyncio.get_running_loop()
        self._wanted = settings.audio.device or "USB"
        self._device: str | None = None
        self._missing = False

    async def run(self, *, wait_for_device: bool = True) -> NoReturn:
        """Run until cancelled. The caller closes the card."""
        while True:
            try:
                await self._open()
                async with running(self._card.changed()) as changed:
                    await self.machine.run(until=changed)
            except NoDevice as error:
                if not (wait_for_device or self._device):
                    raise
                self._report_missing(str(error))
                await self._card.close()
                await asyncio.sleep(_RESCAN_SECONDS)
            except DeviceLost as error:
                self._report_missing(str(error))
            await self._card.close()

    async def _open(self) -> None:
        device = await self._card.open(self.microphone, self.speaker)
        if not await is_set_within(self.microphone.flowing, DEAF_AFTER):
            raise NoDevice(f"{device} opens but sends no audio")
        if self._device is None:
            self._logbook.clock = self._elapsed
            log.info("ready", device=device)
        if self._missing or self._device not in (None, device):
            log.info("device_ready", device=device)
        self._device, self._missing = device, False

    def _report_missing(self, cause: str) -> None:
        if not self._missing:
            event = "device_lost" if self._device else "device_waiting"
            log.warning(event, device=self._device or self._wanted, cause=cause)
        self._missing = True

    def _elapsed(self) -> float:
        return self._loop.time() - self.microphone.origin
