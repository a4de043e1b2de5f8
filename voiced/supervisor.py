"""Keeps the machine supplied with a sound card, through unplugs and hangs."""

import asyncio
from typing import NoReturn

import structlog

from voiced.audio.capture import Microphone
from voiced.audio.card import Card, DeviceBusy, NoDevice
from voiced.audio.playback import Speaker
from voiced.service.logbook import Logbook
from voiced.tasks import is_set_within, running
from voiced.turn.endings import DeviceLost
from voiced.turn.machine import Machine
from voiced.turn.watchdog import DEAF_AFTER

log = structlog.get_logger()

_RESCAN_SECONDS = 1.0


class Supervisor:
    def __init__(
        self,
        card: Card,
        microphone: Microphone,
        speaker: Speaker,
        machine: Machine,
        logbook: Logbook,
    ) -> None:
        self.searches = 0
        self._card, self._microphone, self._speaker = card, microphone, speaker
        self._machine, self._logbook = machine, logbook
        self._loop = asyncio.get_running_loop()
        self._device: str | None = None
        self._missing = False
        self._busy: str | None = None

    async def run(self, wait_for_device: bool) -> NoReturn:
        while True:
            try:
                await self._open()
                async with running(self._card.changed()) as changed:
                    await self._machine.run(until=changed)
            except NoDevice as error:
                if not (wait_for_device or self._device):
                    raise
                self._report(error)
                await self._card.close()
                await asyncio.sleep(_RESCAN_SECONDS)
            except DeviceLost as error:
                self._report(error)
            await self._card.close()
            self.searches += 1

    async def _open(self) -> None:
        device = await self._card.open(self._microphone, self._speaker)
        if not await is_set_within(self._microphone.flowing, DEAF_AFTER):
            raise NoDevice(f"{device} opens but sends no audio")
        if self._device is None:
            self._logbook.clock = lambda: self._loop.time() - self._microphone.origin
            log.info("ready", device=device)
        if self._missing or self._device not in (None, device):
            log.info("device_ready", device=device)
        self._device, self._missing, self._busy = device, False, None

    def _report(self, error: NoDevice | DeviceLost) -> None:
        """Each absence is reported once, and so is each process that holds the device."""
        if not self._missing:
            event = "device_lost" if self._device else "device_waiting"
            cause = "it is busy" if isinstance(error, DeviceBusy) else str(error)
            log.warning(event, device=self._device or self._card.wanted, cause=cause)
        if isinstance(error, DeviceBusy) and self._busy != error.cause:
            self._busy = error.cause
            log.warning("device_busy", cause=error.cause, fix=error.fix)
        self._missing = True
