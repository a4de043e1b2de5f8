"""The speakerphone's own buttons and its mute light, through hidraw."""

import asyncio
import math
import os
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

from voiced.audio.alsa import card_number
from voiced.backends.protocol import VOLUME_STEP, Host
from voiced.errors import VoicedError
from voiced.events import Event, MuteChanged, Problem, State, Trouble
from voiced.hub import Status
from voiced.service.hid import Control, Layout
from voiced.tasks import now, running

CARDS, NODES = Path("/sys/class/sound"), Path("/dev")
_SETTLING = 0.4  # seconds in which a further report is the device's echo, not another press
_LAST_WRITE = 0.2
_PAUSES = (0, 0.5, 1, 2)  # its node comes after the card's, and its permissions later still


class Usage(IntEnum):
    VOLUME_UP = 0x0C_00E9
    VOLUME_DOWN = 0x0C_00EA
    MUTE = 0x0C_00E2
    HOOK = 0x0B_0020
    PHONE_MUTE = 0x0B_002F
    MUTE_LIGHT = 0x08_0009
    OFF_HOOK_LIGHT = 0x08_0017


async def serve_buttons(host: Host) -> NoReturn:
    """Those of the cards in use, through every replug."""
    hub = host.hub

    def cards(status: Status) -> set[str]:
        devices = filter(None, (status.device, status.speaker) if status.capturing else ())
        return set(filter(None, map(card_number, devices)))

    async def serve(in_use: set[str]) -> None:
        async with asyncio.TaskGroup() as group:
            for card in in_use:
                group.create_task(_serve_card(card, host))

    while True:
        async with running(serve(in_use := cards(hub.status))):
            await hub.until(lambda status: cards(status) != in_use)


async def _serve_card(card: str, host: Host) -> None:
    served, refusal = set(), None
    async with asyncio.TaskGroup() as group:
        for pause in _PAUSES:
            await asyncio.sleep(pause)
            refusal = None
            for node, layout in _panels_of(card):
                if not os.access(node, os.R_OK | os.W_OK):
                    refusal = f"no permission to open {node}"
                elif node not in served:
                    served.add(node)
                    group.create_task(Panel(node, layout, host).run())
        if refusal:
            fix = "deploy.sh installs the udev rule that allows it"
            host.hub.emit(Problem(Trouble.BUTTONS_UNAVAILABLE, refusal, fix))


def _panels_of(card: str) -> Iterator[tuple[Path, Layout]]:
    """A card is one interface of a USB device, and its buttons are another."""
    with suppress(OSError):
        device = (CARDS / f"card{card}/device").resolve().parent
        for hidraw in device.glob(f"{device.name}:*/*/hidraw/hidraw*"):
            layout = Layout((hidraw.parents[1] / "report_descriptor").read_bytes(), set(Usage))
            if layout.buttons or layout.lights:
                yield NODES / hidraw.name, layout


class Panel:
    """One HID interface. The device is told that a call is under way for as long as voiced runs,
    since many report their mute button, and light its lamp, only then."""

    def __init__(self, node: Path, layout: Layout, host: Host) -> None:
        self._node, self._layout, self._host = node, layout, host
        self._down: dict[Control, bool] = {}
        self._last_mute = 0, -math.inf  # its usage and its time
        self._hook_settles_at = -math.inf
        self._lights: asyncio.Queue[set[Usage]] = asyncio.Queue()

    async def run(self) -> None:
        with suppress(OSError), self._host.hub.subscribe(self._on_event):  # until it is unplugged
            self._show_status()
            try:
                async with running(self._keep_lights()), aclosing(_reports(self._node)) as reports:
                    async for report in reports:
                        for button, is_down in self._layout.read(report).items():
                            await self._on_button(button, is_down)
            finally:
                dark = asyncio.get_running_loop().run_in_executor(None, self._light, set())
                await asyncio.wait([dark], timeout=_LAST_WRITE)

    async def _on_button(self, button: Control, is_down: bool) -> None:
        was_down, self._down[button] = self._down.get(button, False), is_down
        if button.is_latched and button.usage in (Usage.HOOK, Usage.PHONE_MUTE):
            is_press = is_down != was_down
        else:
            is_press = is_down and (button.is_relative or not was_down)
        try:
            if is_press:
                await self._obey(button, is_down)
        except VoicedError as error:
            self._host.hub.emit(Problem(Trouble.COMMAND_FAILED, str(error)))

    async def _obey(self, button: Control, is_down: bool) -> None:
        host, status = self._host, self._host.hub.status
        match button.usage:
            case Usage.VOLUME_UP:
                await host.set_volume(status.volume + VOLUME_STEP)
            case Usage.VOLUME_DOWN:
                await host.set_volume(status.volume - VOLUME_STEP)
            case Usage.MUTE | Usage.PHONE_MUTE:
                (usage, time), self._last_mute = self._last_mute, (button.usage, now())
                if usage == button.usage or now() > time + _SETTLING:  # one press may send both
                    await host.mute(is_down if button.is_latched else not status.muted)
            case Usage.HOOK if now() >= self._hook_settles_at:
                if button.is_latched:  # it has hung up, or thinks that it has
                    self._hook_settles_at = now() + _SETTLING
                    self._lights.put_nowait({Usage.MUTE_LIGHT} if status.muted else set())
                    self._show_status()
                if status.state is State.PLAYBACK:
                    host.stop()
                else:
                    host.wake()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, MuteChanged):
            self._show_status()

    def _show_status(self) -> None:
        muted = self._host.hub.status.muted
        self._lights.put_nowait({Usage.OFF_HOOK_LIGHT, *[Usage.MUTE_LIGHT] * muted})

    async def _keep_lights(self) -> NoReturn:
        answers = any(light.usage == Usage.OFF_HOOK_LIGHT for light in self._layout.lights)
        while True:
            lit = await self._lights.get()
            if answers:  # with the state of its hook, which is no press
                self._hook_settles_at = now() + _SETTLING
            await asyncio.to_thread(self._light, lit)

    def _light(self, lit: set[Usage]) -> None:
        """A device that refuses its lights may still have buttons that work."""
        with suppress(OSError), self._node.open("r+b", buffering=0) as file:
            for report in self._layout.write(lit):
                file.write(report)


async def _reports(node: Path) -> AsyncGenerator[bytes, None]:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    descriptor = os.open(node, os.O_RDONLY | os.O_NONBLOCK)
    loop.add_reader(descriptor, readable.set)
    try:
        while await readable.wait():
            readable.clear()
            with suppress(BlockingIOError):
                while report := os.read(descriptor, 4096):
                    yield report
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)
