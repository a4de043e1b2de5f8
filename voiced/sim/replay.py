"""Runs the daemon on a simulated sound card, in virtual time."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TypeAlias

from voiced.audio.frames import FRAME_SECONDS
from voiced.backends.protocol import Backend
from voiced.daemon.wiring import Daemon
from voiced.events import Ended, Event, State, TurnBegan, TurnDone
from voiced.hub import Hub
from voiced.settings.schema import Settings
from voiced.sim.card import SimulatedCard
from voiced.sim.virtual_time import VirtualTimeLoop
from voiced.tasks import now, running

Companion: TypeAlias = Callable[[Daemon], Awaitable[object]]

_SETTLE_SECONDS = 0.5


def replay(
    settings: Settings,
    card: SimulatedCard,
    hub: Hub,
    backend: Backend | None = None,
    beside: Companion | None = None,
) -> None:
    """Return once the card's talker has finished, and so has any turn that it began."""
    loop, kind = VirtualTimeLoop(), settings.backend.kind

    def pace(event: Event) -> None:
        """A program or a server takes real time, which must show."""
        if isinstance(event, TurnBegan) and kind != "echo":
            turn.enter_context(loop.real_time())
        elif isinstance(event, TurnDone):
            turn.close()

    async def accompany(daemon: Daemon) -> None:
        if beside:
            await beside(daemon)

    async def main() -> None:
        daemon = Daemon(settings, card, hub, backend)
        async with running(card.run()), running(daemon.run()), running(accompany(daemon)):
            await card.talker_done.wait()
            await _settled(daemon)
        await daemon.archive.flush()
        hub.emit(Ended())

    with ExitStack() as whole, ExitStack() as turn, hub.subscribe(pace):
        if kind == "homeassistant":  # it may call at any time
            whole.enter_context(loop.real_time())
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(main())


async def _settled(daemon: Daemon) -> None:
    busy_at = now()
    while now() < max(busy_at, daemon.mixer.tape.ends_at) + _SETTLE_SECONDS:
        await asyncio.sleep(FRAME_SECONDS)
        if daemon.hub.status.state is not State.IDLE:
            busy_at = now()
