"""The client's side of the control socket. It imports little, so `voiced ctl` starts quickly."""

from __future__ import annotations

import json
import socket
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from voiced.errors import VoicedError
from voiced.files import JOIN_THE_GROUP, control_socket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SERVICE_SOCKET = Path("/run/voiced/control.sock")
LONGEST_SOUND = 300  # seconds
LONGEST_TEXT = 5000  # characters
HIGHEST_RATE = 48_000


class NotRunning(VoicedError):
    pass


class Call:
    """One request. Closing it withdraws whatever it asked for that is not yet done."""

    def __init__(
        self,
        command: str,
        *,
        timeout: float | None = 5,
        body: bytes = b"",
        paths: Sequence[Path] = (),
        **fields: Any,
    ) -> None:
        self._socket = _connect(paths or list(dict.fromkeys([control_socket(), SERVICE_SOCKET])))
        self._socket.settimeout(timeout)
        self._lines = self._socket.makefile("rb")
        with suppress(ConnectionError, TimeoutError):  # a refusal may come before the body's end
            self._socket.sendall(json.dumps({"command": command, **fields}).encode() + b"\n" + body)

    def reply(self) -> Any:
        """The next one. Raises when the daemon refuses or goes away."""
        try:
            line = self._lines.readline()
        except TimeoutError:
            seconds = self._socket.gettimeout()
            raise VoicedError(f"voiced did not answer within {seconds:g} s") from None
        except ConnectionError:
            line = b""
        if not line.endswith(b"\n"):
            raise VoicedError("voiced closed the connection")
        if "refused" in (reply := json.loads(line)):
            raise VoicedError(reply["refused"])
        return reply

    def hand_over(self, descriptor: int) -> None:
        """An open file, once the daemon asks for it. The service cannot see a home folder."""
        self.reply()
        with suppress(ConnectionError):
            socket.send_fds(self._socket, [b"\0"], [descriptor])

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._lines.close()
        self._socket.close()


def ask(command: str, **options: Any) -> Any:
    with closing(Call(command, **options)) as call:
        return call.reply()


def tell_all(command: str) -> None:
    """For a mute, which must miss no daemon."""
    ask(command)
    with suppress(NotRunning):
        ask(command, paths=[SERVICE_SOCKET])


def _connect(paths: Sequence[Path]) -> socket.socket:
    """The first that answers: the user's own daemon, or else the service."""
    for path in paths:
        sock = socket.socket(socket.AF_UNIX)
        try:
            sock.settimeout(5)
            sock.connect(str(path))
        except OSError as error:
            sock.close()
            if isinstance(error, PermissionError):
                raise VoicedError(f"no permission to open {path}", JOIN_THE_GROUP) from None
        else:
            return sock
    raise NotRunning(
        f"voiced is not running (no {' or '.join(map(str, paths))}): "
        "start it with `sudo systemctl start voiced` or `voiced --foreground`"
    )
