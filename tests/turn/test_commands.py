import asyncio

import pytest

from tests.stage import sounds, virtually
from voiced.errors import VoicedError
from voiced.events import Started, State, StateChanged
from voiced.hub import Hub
from voiced.turn.commands import Announce, Commands, Ring, Wake


def commands_in(state):
    hub = Hub()
    hub.emit(Started("card", 0))
    hub.emit(StateChanged(state))
    return Commands(hub.status), hub


@pytest.mark.parametrize("state", list(State))
@virtually
async def test_a_wake_is_acted_on_at_once_or_never(state):
    commands, hub = commands_in(state)
    commands.send(Wake())
    assert (commands.take() is None) == (state in (State.BEEPING, State.RECORDING))
    hub.emit(StateChanged(State.IDLE))
    assert commands.take() is None


@virtually
async def test_announcements_keep_their_order_behind_an_alarm_and_are_limited():
    commands, hub = commands_in(State.PLAYBACK)
    sent = [*(Announce(sounds()) for _ in range(16)), Ring(sounds())]
    senders = [asyncio.create_task(commands.announce(command)) for command in sent]
    await asyncio.sleep(1)
    with pytest.raises(VoicedError, match="16 announcements"):
        await commands.announce(Announce(sounds()))
    assert commands.take() is None
    senders[3].cancel()
    await asyncio.sleep(1)
    hub.emit(StateChanged(State.IDLE))
    assert list(iter(commands.take, None)) == [sent[16], *sent[:3], *sent[4:16]]
