"""The control socket: one line of JSON in, lines of JSON out."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

import msgspec
import structlog
from msgspec import Meta

from voiced.audio.frames import Sound, from_pcm16
from voiced.backends.protocol import Backend, Events, Host
from voiced.errors import VoicedError
from voiced.service.client import HIGHEST_RATE, LONGEST_SOUND, LONGEST_TEXT
from voiced.service.logbook import Entry, Logbook

log = structlog.get_logger()

_REQUEST_DEADLINE = 5.0
_LONGEST_LOAN = 90.0
_MOST_CLIENTS = 32
_MOST_UNREAD = 1 << 16  # bytes of events, after which a listener is dropped


class Request(msgspec.Struct, forbid_unknown_fields=True):
    command: Literal[
        "status",
        "wake",
        "stop",
        "mute",
        "unmute",
        "play",
        "say",
        "volume",
        "pair",
        "check",
        "lend",
        "events",
    ]
    text: Annotated[str, Meta(max_length=LONGEST_TEXT)] = ""
    volume: Annotated[float, Meta(ge=0, le=1)] = 1.0
    rate: Annotated[int, Meta(ge=1000, le=HIGHEST_RATE)] = HIGHEST_RATE
    samples: Annotated[int, Meta(ge=0)] = 0  # of 16-bit mono audio, which follows the line


class Controlled(Host, Protocol):
    backend: Backend

    def lend(self) -> AbstractAsyncContextManager[None]: ...


class ControlServer:
    def __init__(self, daemon: Controlled, logbook: Logbook) -> None:
        self._daemon, self._logbook = daemon, logbook
        self._clients: set[asyncio.StreamWriter] = set()

    @asynccontextmanager
    async def listening(self, path: Path) -> AsyncIterator[None]:
        try:
            sock = _bind(path)
        except OSError as error:  # hearing matters more than being controlled
            log.warning("control_unavailable", cause=f"{path}: {error.strerror or error}")
            yield
            return
        server = await asyncio.start_unix_server(self._serve, sock=sock)
        try:
            yield
        finally:
            server.close()
            path.unlink(missing_ok=True)  # noqa: ASYNC240
            for client in self._clients:
                client.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(writer)
        try:
            async with asyncio.timeout(_REQUEST_DEADLINE):
                request, body = await self._read(reader)
            if request.command == "events":
                await self._stream_events(reader, writer)
            elif request.command == "lend":
                async with self._daemon.lend():
                    _send(writer, {})
                    await asyncio.wait_for(reader.read(1), _LONGEST_LOAN)
            else:
                _send(writer, await self._obey(request, body))
        except (VoicedError, ValueError, msgspec.DecodeError) as error:
            _send(writer, {"refused": str(error)})
        except (TimeoutError, ConnectionError, asyncio.IncompleteReadError):
            pass
        finally:
            self._clients.discard(writer)
            writer.close()

    async def _read(self, reader: asyncio.StreamReader) -> tuple[Request, bytes]:
        if len(self._clients) > _MOST_CLIENTS:
            raise VoicedError("too many clients")
        request = msgspec.json.decode(await reader.readline(), type=Request)
        if request.samples > LONGEST_SOUND * request.rate:
            raise VoicedError(f"a sound may last {LONGEST_SOUND} s at most")
        return request, await reader.readexactly(2 * request.samples)

    async def _obey(self, request: Request, body: bytes) -> dict[str, Any]:
        match request.command:
            case "status":
                return self._daemon.report()
            case "wake":
                self._daemon.wake()
            case "stop":
                self._daemon.stop()
            case "mute" | "unmute":
                await self._daemon.mute(request.command == "mute")
            case "play":
                return {"outcome": await self._daemon.announce(_sounds(body, request.rate))}
            case "say":
                speech = self._daemon.backend.say(request.text)
                return {"outcome": await self._daemon.announce(speech)}
            case "volume":
                await self._daemon.set_volume(request.volume)
            case "pair":
                return self._daemon.backend.pairing()
            case "check":
                return {"found": await self._daemon.backend.check()}
        return {}

    async def _stream_events(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        def forward(entry: Entry) -> None:
            if writer.transport.get_write_buffer_size() > _MOST_UNREAD:
                writer.transport.abort()
            _send(writer, entry)

        self._logbook.listeners.append(forward)
        try:
            await reader.read(1)  # until the client hangs up
        finally:
            self._logbook.listeners.remove(forward)


async def _sounds(pcm: bytes, rate: int) -> Events:
    for start in range(0, len(pcm), 2 * rate):
        yield Sound(from_pcm16(pcm[start : start + 2 * rate]), rate)


def _send(writer: asyncio.StreamWriter, message: dict[str, Any]) -> None:
    if not writer.is_closing():
        writer.write(msgspec.json.encode(message) + b"\n")


def _bind(path: Path) -> socket.socket:
    path.parent.mkdir(0o750, parents=True, exist_ok=True)
    with (
        socket.socket(socket.AF_UNIX) as probe,
        suppress(FileNotFoundError, ConnectionRefusedError),
    ):
        probe.connect(str(path))
        raise OSError("another voiced is listening there")
    path.unlink(missing_ok=True)
    sock = socket.socket(socket.AF_UNIX)
    sock.bind(str(path))
    path.chmod(0o660)  # in time: nobody can connect before listen()
    return sock
