"""Keeps the machine supplied with a sound card, through unplugs, hangs and loans."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NoReturn

from voiced.audio.capture import DeviceLost, Microphone
from voiced.audio.card import Card, DeviceBusy, NoDevice
from voiced.audio.mixer import Mixer
from voiced.errors import VoicedError
from voiced.events import DeviceChanged, Part, Presence, Started
from voiced.hub import Hub
from voiced.tasks import is_set_within, running
from voiced.turn.machine import Machine
from voiced.turn.watchdog import DEAF_AFTER

_RESCAN_SECONDS = 1.0
_ASK_THE_DOCTOR = "`voiced doctor` says what to do"


class Supervisor:
    def __init__(
        self, card: Card, microphone: Microphone, mixer: Mixer, machine: Machine, hub: Hub
    ) -> None:
        self.searches = 0
        self._card, self._microphone, self._mixer = card, microphone, mixer
        self._machine, self._hub = machine, hub
        self._borrower: str | None = None
        self._last_cause: str | None = None
        self._let_go, self._lent = asyncio.Event(), asyncio.Event()

    async def run(self, wait_for_device: bool) -> NoReturn:
        while True:
            while self._borrower:
                self._lent.set()
                await asyncio.sleep(_RESCAN_SECONDS / 4)
                self.searches += 1
            self._let_go = asyncio.Event()
            try:
                await self._open()
                async with running(self._card.watch(self._let_go.set)):
                    await self._machine.run(until=self._let_go)
            except NoDevice as error:
                if not (wait_for_device or self._hub.status.device):
                    raise VoicedError(error.cause, error.fix or _ASK_THE_DOCTOR) from None
                self._report(error)
                await self._card.close()
                await is_set_within(self._let_go, _RESCAN_SECONDS)
            except DeviceLost as error:
                self._report(error)
            await self._card.close()
            self.searches += 1

    @asynccontextmanager
    async def lend(self, borrower: str) -> AsyncIterator[None]:
        """Close the card, once any turn has ended, for as long as the block lasts."""
        if self._borrower:
            raise VoicedError(f"the sound card is already lent to {self._borrower}")
        self._borrower, self._lent = borrower, asyncio.Event()
        try:
            self._let_go.set()
            await self._lent.wait()
            cause = f"it is lent to {borrower}"
            self._hub.emit(DeviceChanged(Presence.LENT, self._hub.status.device, cause))
            yield
        finally:
            self._borrower = None

    async def _open(self) -> None:
        device, status = await self._card.open(self._microphone, self._mixer), self._hub.status
        if not await is_set_within(self._microphone.flowing, DEAF_AFTER):
            raise NoDevice(f"{device} opens but sends no audio")
        is_news = status.presence and not (status.capturing and device == status.device)
        if status.device is None:
            self._hub.emit(Started(device, self._microphone.origin))
        if is_news:
            self._hub.emit(DeviceChanged(Presence.READY, device))

    def _report(self, error: NoDevice | DeviceLost) -> None:
        """Each absence is reported once, and so is each thing that stands in the way."""
        emit, status = self._hub.emit, self._hub.status
        device = status.device or self._card.wanted
        absence = Presence.LOST if status.device else Presence.WAITING
        if isinstance(error, DeviceLost):
            emit(DeviceChanged(absence, error.device or device, str(error)))
            return
        # A card that is being plugged in or out is briefly unusable, which is no news.
        lasts, self._last_cause = error.cause == self._last_cause, error.cause
        is_first = status.presence in (None, Presence.READY, Presence.LENT)
        is_other = error.cause != status.problems.get(Part.DEVICE)
        if isinstance(error, DeviceBusy):
            if is_first:
                emit(DeviceChanged(absence, device, "it is busy"))
            if is_other:
                emit(DeviceChanged(Presence.BUSY, device, error.cause, error.fix))
        elif is_first:
            emit(DeviceChanged(absence, device, error.cause, error.fix))
        elif lasts and is_other and (error.fix or status.device_fix):
            emit(DeviceChanged(Presence.WAITING, device, error.cause, error.fix))
