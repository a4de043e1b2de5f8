import asyncio
import socket

import pytest

from tests.stage import in_virtual_time, virtually
from voiced.events import DeviceChanged, MuteChanged, Presence, Problem, Started, Trouble
from voiced.hub import Hub, Status
from voiced.service.systemd import Notifier
from voiced.tasks import running


@pytest.fixture
def systemd(monkeypatch, tmp_path):
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{tmp_path}")
    monkeypatch.setenv("WATCHDOG_USEC", "4000000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sock:
        sock.bind(f"\0{tmp_path}")
        yield sock


def received(sock):
    messages = []
    try:
        while True:
            messages.append(sock.recv(999).decode())
    except BlockingIOError:
        return messages


@virtually
async def test_systemd_is_told_the_truth(systemd):
    hub = Hub()
    with hub.subscribe(Notifier(hub.status)):
        hub.emit(MuteChanged(True))
        assert received(systemd) == []
        hub.emit(DeviceChanged(Presence.WAITING, "x", "no USB microphone"))
        hub.emit(Started("Jabra", 0))
        hub.emit(MuteChanged(False))
        hub.emit(Problem(Trouble.MICROPHONE_SILENT, "it sends only zeros"))
    assert [message.removeprefix("READY=1\nSTATUS=") for message in received(systemd)] == [
        "Waiting for a device: no USB microphone",
        "Muted on Jabra",
        "Listening on Jabra",
        "Deaf on Jabra; microphone: it sends only zeros",
    ]


def test_the_watchdog_is_fed_only_while_there_is_progress(systemd):
    async def main():
        clock = asyncio.get_running_loop().time
        async with running(Notifier(Status()).feed_watchdog(lambda: min(clock(), 3))):
            await asyncio.sleep(30)

    in_virtual_time(main())
    assert received(systemd) == ["WATCHDOG=1"] * 3
