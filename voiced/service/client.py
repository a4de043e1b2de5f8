"""The client's side of the control socket. It imports little, so `voiced ctl` starts quickly."""

import json
import socket
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from voiced.errors import VoicedError
from voiced.files import control_socket

SERVICE_SOCKET = Path("/run/voiced/control.sock")
LONGEST_SOUND = 300  # seconds
LONGEST_TEXT = 5000  # characters
HIGHEST_RATE = 48_000


class NotRunning(VoicedError):
    pass


def ask(command: str, *, timeout: float | None = 5, body: bytes = b"", **fields: Any) -> Any:
    with closing(subscribe(command, timeout=timeout, body=body, **fields)) as replies:
        return next(replies)


def subscribe(
    command: str, *, timeout: float | None = None, body: bytes = b"", **fields: Any
) -> Generator[Any, None, None]:
    """Each reply to one request. Raises when the daemon refuses or goes away."""
    request = json.dumps({"command": command, **fields}).encode()
    try:
        with _connect() as sock, sock.makefile("rb") as lines:
            sock.settimeout(timeout)
            sock.sendall(request + b"\n" + body)
            for reply in map(json.loads, lines):
                if "refused" in reply:
                    raise VoicedError(reply["refused"])
                yield reply
    except TimeoutError:
        raise VoicedError(f"voiced did not answer within {timeout} s") from None
    except ConnectionError:
        pass
    raise VoicedError("voiced closed the connection")


def _connect() -> socket.socket:
    """The user's own daemon if there is one, and otherwise the service."""
    paths = dict.fromkeys([control_socket(), SERVICE_SOCKET])
    for path in paths:
        sock = socket.socket(socket.AF_UNIX)
        try:
            sock.settimeout(5)
            sock.connect(str(path))
        except OSError as error:
            sock.close()
            if isinstance(error, PermissionError):
                raise VoicedError(
                    f"no permission to open {path}: join the voiced group and log in again"
                ) from None
        else:
            return sock
    raise NotRunning(
        f"voiced is not running (no {' or '.join(map(str, paths))}): "
        "start it with `sudo systemctl start voiced` or `voiced --foreground`"
    )
