"""Runs the daemon on the real sound card, until a signal ends it."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress
from typing import NoReturn

from voiced.audio.frames import FRAME_SECONDS, decibels
from voiced.audio.portaudio import PortAudioCard
from voiced.config import Settings
from voiced.daemon import Daemon
from voiced.service.console import Console
from voiced.service.logbook import Logbook
from voiced.tasks import running

_CLOSE_DEADLINE = 0.4


async def serve(settings: Settings, logbook: Logbook, foreground: bool) -> None:
    card = PortAudioCard(settings.audio, allow_default=foreground)
    daemon = Daemon(settings, card, logbook)
    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    try:
        async with AsyncExitStack() as stack:
            if foreground and isinstance(logbook.output, Console) and logbook.output.live:
                await stack.enter_async_context(running(_show_meter(daemon, logbook.output)))
            await stack.enter_async_context(running(daemon.run(wait_for_device=not foreground)))
            await signalled.wait()
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(card.close(), _CLOSE_DEADLINE)


async def _show_meter(daemon: Daemon, console: Console) -> NoReturn:
    while True:
        if state := daemon.machine.state:
            console.show(state, decibels(daemon.ears.level), daemon.ears.trigger.score)
        await asyncio.sleep(FRAME_SECONDS)
