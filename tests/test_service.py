import asyncio
import socket

import pytest
import structlog

from tests.stage import in_virtual_time
from voiced.service.journal import Journal
from voiced.service.logbook import Logbook
from voiced.service.memory import Memory
from voiced.service.repeats import Summariser
from voiced.service.status import Status
from voiced.service.systemd import Notifier
from voiced.tasks import running

log = structlog.get_logger()


def test_repeated_warnings_are_summarised_and_still_add_up():
    lines = []

    async def main():
        Logbook(Summariser(lines.append))
        for _ in range(130):
            log.warning("frames_lost", count=2, cause="overflow")
            await asyncio.sleep(1.01)
        log.info("bye")

    in_virtual_time(main())
    assert [line.get("repeats") for line in lines] == [None, 59, 59, 11, None]
    assert sum(line.get("count", 0) for line in lines) == 260


def test_what_was_said_can_forge_no_line(tmp_path):
    with (tmp_path / "log").open("w") as stream:
        Logbook(Journal(stream))
        log.warning("transcript", text="hi\n<0>\x1b[2Jpanic")
    assert (tmp_path / "log").read_text() == "<4>transcript text='hi\\n<0>\\x1b[2Jpanic'\n"


def test_text_is_withheld_from_the_log_but_not_from_listeners():
    logged, heard = [], []
    logbook = Logbook(logged.append)
    logbook.show_text = False
    logbook.listeners.append(heard.append)
    log.info("transcript", text="secret", final=True)
    assert logged == [{"event": "transcript", "level": "info", "final": True}]
    assert heard[0]["text"] == "secret"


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


def test_systemd_is_told_the_truth(systemd):
    status = Status()
    Logbook(lambda entry: None).listeners += [status, Notifier(status)]
    log.info("mute", muted=True)
    assert received(systemd) == []
    log.warning("device_waiting", device="x", cause="no USB microphone")
    log.info("ready", device="Jabra")
    log.info("mute", muted=False)
    log.warning("microphone_silent", cause="it sends only zeros")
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


def test_state_in_format_1_opens(tmp_path):
    (tmp_path / "state.json").write_text('{"format":1,"muted":true}')
    assert Memory(tmp_path / "state.json").values.muted


def test_damaged_state_starts_muted_and_says_so(tmp_path, events):
    (tmp_path / "state.json").write_text('{"mut')
    assert Memory(tmp_path / "state.json").values.muted
    assert events[0]["event"] == "state_unreadable"
