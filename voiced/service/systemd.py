"""Tells systemd the truth: when voiced is ready, what it is doing, and that it is not stuck."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress

from voiced.events import Ended, Event
from voiced.hub import Status

_STOPPING = "STOPPING=1\nSTATUS=Stopped"


class Notifier:
    """Does nothing when systemd is not listening."""

    def __init__(self, status: Status) -> None:
        # Removed, so that a back end's program cannot speak for the service.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._watchdog_seconds = int(os.environ.pop("WATCHDOG_USEC", 0)) / 1e6
        self._status = status
        self._told = status.summary

    def __call__(self, event: Event) -> None:
        if isinstance(event, Ended):
            failure = event.error or (event.traceback and "Crashed")
            self._send(f"STATUS={' '.join(failure.split())}" if failure else _STOPPING)
        elif self._status.presence and self._status.summary != self._told:
            self._told = self._status.summary
            self._send(f"READY=1\nSTATUS={' '.join(self._told.split())}")

    async def feed_watchdog(self, progress: Callable[[], int]) -> None:
        """A live event loop is not enough: `progress` must have changed."""
        while self._watchdog_seconds:
            before = progress()
            await asyncio.sleep(self._watchdog_seconds / 4)
            if progress() != before:
                self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock, suppress(OSError):
                sock.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
