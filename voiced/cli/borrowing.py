"""Lets a command use the sound card, which a running daemon lends for the time."""

from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress
from typing import TYPE_CHECKING

from voiced.service import client
from voiced.settings.schema import Audio

if TYPE_CHECKING:
    from voiced.audio.capture import Microphone
    from voiced.audio.mixer import Mixer


@contextmanager
def borrowed(command: str) -> Iterator[client.Call | None]:
    """The daemon, if there is one, takes up what was saved meanwhile."""
    with ExitStack() as stack:
        loan = None
        with suppress(client.NotRunning):
            loan = stack.enter_context(closing(client.Call("lend", timeout=10, text=command)))
            loan.reply()
            print("voiced has lent the sound card, and will use the result when it takes it back.")
        yield loan


@asynccontextmanager
async def opened(
    audio: Audio, loan: client.Call | None
) -> AsyncIterator[tuple[str, "Microphone", "Mixer"]]:
    import asyncio

    from voiced.audio.capture import Microphone
    from voiced.audio.mixer import Mixer
    from voiced.audio.real_card import RealCard
    from voiced.hub import Hub
    from voiced.tasks import running

    async def heed_recall() -> None:
        if loan:
            asyncio.get_running_loop().add_reader(loan, (recalled := asyncio.Event()).set)
            await recalled.wait()
            loan.reply()

    emit = Hub().emit
    card = RealCard(audio, emit, allow_default=True)
    microphone, mixer = Microphone(emit), Mixer(emit)
    try:
        async with running(heed_recall()):
            yield await card.open(microphone, mixer), microphone, mixer
    finally:
        await card.close()
