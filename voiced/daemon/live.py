"""Runs the daemon on the real sound card, until a signal ends it."""

import asyncio
import ctypes
import signal
import traceback
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, NoReturn, TypeAlias

from voiced.audio.frames import FRAME_SECONDS, decibels
from voiced.audio.real_card import RealCard
from voiced.daemon.wiring import Daemon
from voiced.events import Ended, Event, Problem, State, Trouble, TurnDone
from voiced.files import state_folder
from voiced.hub import Hub
from voiced.service.buttons import serve_buttons
from voiced.service.claim import claimed_socket
from voiced.service.control import ControlServer
from voiced.service.systemd import Notifier
from voiced.settings.schema import Settings
from voiced.tasks import running

Meter: TypeAlias = Callable[[str, float, float], object]
"""Shows a state, a level in dB and a wake score."""

_CLOSE_DEADLINE = 0.4
_MALLOC_OPTIONS = {
    -8: 1,  # M_ARENA_MAX: malloc_trim cannot shrink a thread's own arena
    -3: 2 << 20,  # M_MMAP_THRESHOLD: in the heap, speech's large tensors leave 100 MB of holes
    -1: 8 << 20,  # M_TRIM_THRESHOLD, which no longer adapts once the last is set
}


async def serve(
    settings: Settings,
    reread: Callable[[], Settings],
    hub: Hub,
    notifier: Notifier,
    foreground: bool,
    meter: Meter | None,
) -> None:
    for option in _MALLOC_OPTIONS.items():
        ctypes.CDLL(None).mallopt(*option)
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    loop.set_exception_handler(partial(_report_bug, hub))

    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        sock = stack.enter_context(claimed_socket(settings.audio, hub.emit))
        card = RealCard(settings.audio, hub.emit, allow_default=foreground)
        daemon = Daemon(settings, card, hub, folder=state_folder(), reread=reread)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                loop.add_signal_handler(number, signalled.set)
        stack.enter_context(hub.subscribe(partial(_rest_after_turn, daemon)))
        if sock:
            await enter(ControlServer(daemon).listening(sock))
        await enter(running(notifier.feed_watchdog(daemon.progress)))
        await enter(running(serve_buttons(daemon)))
        if meter:
            await enter(running(_show_meter(daemon, meter)))
        async with running(daemon.run(wait_for_device=not foreground)):
            await signalled.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_DEADLINE):
                await asyncio.gather(card.close(), daemon.archive.flush(), daemon.timers.saved())
        hub.emit(Ended())


def _report_bug(hub: Hub, loop: object, context: dict[str, Any]) -> None:
    """For one that costs a client's connection, not the process. asyncio would print it."""
    trace = (
        "".join(traceback.format_exception(error)) if (error := context.get("exception")) else None
    )
    hub.emit(Problem(Trouble.INTERNAL_ERROR, context["message"], about={"traceback": trace}))


def _rest_after_turn(daemon: Daemon, event: Event) -> None:
    def rest() -> None:
        if daemon.hub.status.state is State.IDLE:
            daemon.turn_model.unload()  # 50 MB, which the next request loads as it begins
            ctypes.CDLL(None).malloc_trim(0)  # glibc would keep what has been freed

    if isinstance(event, TurnDone):
        asyncio.get_running_loop().call_later(0.5, rest)


async def _show_meter(daemon: Daemon, meter: Meter) -> NoReturn:
    status, ears = daemon.hub.status, daemon.ears
    while True:
        if status.presence:
            label = "NO DEVICE" if not status.capturing else "MUTED" if status.muted else None
            level, score = (0.0, 0.0) if label else (ears.level, ears.score)
            meter(label or status.state, decibels(level), score)
        await asyncio.sleep(FRAME_SECONDS)
