"""The control socket: one line of JSON in, lines of JSON out.

Each kind of client has a limit of its own, so that none can keep another from being served.
"""

import asyncio
import json
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Annotated, Any, Literal, Protocol, cast

import msgspec
from msgspec import Meta

from voiced.audio.ffmpeg import Track
from voiced.audio.frames import Sound, from_pcm16
from voiced.backends.protocol import Backend, Events, Host, Pairs, Speaks, Timers, Unfit
from voiced.errors import VoicedError
from voiced.events import Event
from voiced.service.client import HIGHEST_RATE, LONGEST_SOUND, LONGEST_TEXT
from voiced.service.entries import entry_for
from voiced.tasks import running

_REQUEST_DEADLINE = 5.0
_LONGEST_LOAN = 90.0
_MOST_SILENT = 32  # clients that have not yet said what they want
_MOST_READERS = 32
_MOST_UNREAD = 1 << 16  # bytes of events, after which a reader is dropped
_MOST_SOUND_MB = 64


class Request(msgspec.Struct, forbid_unknown_fields=True):
    command: Literal[
        "status", "wake", "stop", "mute", "unmute", "play", "say", "volume", "pair", "check",
        "lend", "events", "timers", "set_timer", "cancel_timer", "music", "music_file", "pause",
        "resume",
    ]  # fmt: skip
    text: Annotated[str, Meta(max_length=LONGEST_TEXT)] = ""
    volume: Annotated[float, Meta(ge=0, le=1)] | None = None
    step: Annotated[float, Meta(ge=-1, le=1)] | None = None
    seconds: float = 0
    rate: Annotated[int, Meta(ge=1000, le=HIGHEST_RATE)] = HIGHEST_RATE
    samples: Annotated[int, Meta(ge=0)] = 0  # of 16-bit mono audio, which follows the line


class Controlled(Host, Protocol):
    backend: Backend

    def report(self) -> dict[str, Any]: ...
    def lend(self, to: str) -> AbstractAsyncContextManager[None]: ...


class _Client:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.transport = reader, writer.transport

    def send(self, message: dict[str, Any]) -> None:
        if not self.transport.is_closing():
            self.transport.write(json.dumps(message).encode() + b"\n")

    async def handed_over(self) -> int:
        """A file's descriptor. The stream would drop it, so this reads the socket itself."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        stream = cast(asyncio.ReadTransport, self.transport)
        stream.pause_reading()
        with socket.socket(fileno=os.dup(stream.get_extra_info("socket").fileno())) as sock:
            self.send({})
            loop.add_reader(sock, readable.set)
            try:
                await asyncio.wait_for(readable.wait(), _REQUEST_DEADLINE)
            finally:
                loop.remove_reader(sock)
            descriptors = socket.recv_fds(sock, 1, 1)[1]
        stream.resume_reading()
        if not descriptors:
            raise ConnectionError
        return descriptors[0]

    async def present(self) -> None:
        """Raises once the client has hung up."""
        await self.reader.read(1)
        raise ConnectionError


class ControlServer:
    def __init__(self, daemon: Controlled) -> None:
        self._daemon = daemon
        self._clients: set[_Client] = set()
        self._silent: list[_Client] = []
        self._readers = self._sound_bytes = 0

    @asynccontextmanager
    async def listening(self, sock: socket.socket) -> AsyncIterator[None]:
        server = await asyncio.start_unix_server(self._serve, sock=sock)
        try:
            yield
        finally:
            server.close()
            for client in self._clients:
                client.transport.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(client := _Client(reader, writer))
        try:
            client.send(await self._obey(await self._request_of(client), client))
        except VoicedError as error:
            client.send({"refused": str(error)})
        except (TimeoutError, ConnectionError, asyncio.IncompleteReadError):
            pass
        finally:
            self._clients.discard(client)
            writer.close()

    async def _request_of(self, client: _Client) -> Request:
        self._silent.append(client)
        try:
            if len(self._silent) > _MOST_SILENT:
                self._silent[-1 - _MOST_SILENT].transport.abort()
            async with asyncio.timeout(_REQUEST_DEADLINE):
                return msgspec.json.decode(await client.reader.readline(), type=Request)
        except (ValueError, msgspec.DecodeError) as error:
            raise VoicedError(str(error)) from None
        finally:
            self._silent.remove(client)

    async def _obey(self, request: Request, client: _Client) -> dict[str, Any]:
        daemon, backend = self._daemon, self._daemon.backend
        match request.command:
            case "status":
                return daemon.report()
            case "wake":
                daemon.wake()
            case "stop":
                daemon.stop()
            case "mute" | "unmute":
                await daemon.mute(request.command == "mute")
            case "volume":
                if request.volume is not None:
                    await daemon.set_volume(request.volume)
                if request.step:
                    await daemon.set_volume(daemon.hub.status.volume + request.step)
                return {"volume": daemon.hub.status.volume}
            case "play":
                return await self._play(request, client)
            case "say":
                if not isinstance(backend, Speaks):
                    raise VoicedError('only backend.kind = "pipeline" can speak a text')
                return await self._announce(backend.say(request.text), client)
            case "music":
                await self._start_music(daemon.music.find(request.text), client)
            case "music_file":
                await self._start_music(Track(request.text, await client.handed_over()), client)
            case "pause" | "resume":
                daemon.music.pause(request.command == "pause")
            case "pair":
                if not isinstance(backend, Pairs):
                    raise VoicedError('only backend.kind = "homeassistant" needs pairing')
                return backend.pairing()
            case "timers" | "set_timer" | "cancel_timer":
                return {"timers": await _timers_after(request, daemon.timers)}
            case "check":
                return await verdict_of(backend)
            case "lend":
                await self._lend(client, "learn" if request.text == "learn" else "calibrate")
            case "events":
                await self._stream_events(client)
        return {}

    async def _play(self, request: Request, client: _Client) -> dict[str, Any]:
        size = 2 * request.samples
        if request.samples > LONGEST_SOUND * request.rate:
            raise VoicedError(f"a sound may last {LONGEST_SOUND} s at most")
        if self._sound_bytes + size > _MOST_SOUND_MB * 1e6:
            raise VoicedError(f"only {_MOST_SOUND_MB} MB of sound may wait: try again later")
        self._sound_bytes += size
        try:
            async with asyncio.timeout(_REQUEST_DEADLINE):
                pcm = await client.reader.readexactly(size)
            return await self._announce(_sounds(pcm, request.rate), client)
        finally:
            self._sound_bytes -= size

    async def _start_music(self, track: Track, client: _Client) -> None:
        async with running(client.present()):
            await self._daemon.music.play(track)

    async def _announce(self, events: Events, client: _Client) -> dict[str, Any]:
        async with running(client.present()):
            outcome = await self._daemon.announce(events)
        if not outcome.heard:
            raise VoicedError(f"it was not played to its end: {outcome} (see voiced's log)")
        return {"outcome": outcome}

    async def _lend(self, client: _Client, command: str) -> None:
        with suppress(ConnectionError):
            async with self._daemon.lend(f"voiced {command}"):
                client.send({})
                with suppress(ConnectionError):  # which is how it gives the card back
                    await asyncio.wait_for(client.present(), _LONGEST_LOAN)

    async def _stream_events(self, client: _Client) -> None:
        def forward(event: Event) -> None:
            if client.transport.get_write_buffer_size() > _MOST_UNREAD:
                client.transport.abort()
            if entry := entry_for(event, self._daemon.hub.status):
                client.send(entry)

        if self._readers >= _MOST_READERS:
            raise VoicedError(f"{_MOST_READERS} programs are reading events already")
        self._readers += 1
        try:
            with self._daemon.hub.subscribe(forward):
                await client.present()
        finally:
            self._readers -= 1


async def verdict_of(backend: Backend) -> dict[str, Any]:
    """What its check has found, or each fault with its fix."""
    try:
        return {"found": await backend.check()}
    except VoicedError as error:
        faults = error.faults if isinstance(error, Unfit) else [error]
        return {"faults": [(fault.cause, fault.fix) for fault in faults]}


async def _timers_after(request: Request, timers: Timers) -> list[dict[str, Any]]:
    name = " ".join(request.text.split())
    if request.command == "set_timer":
        timers.start(request.seconds, name)
    elif request.command == "cancel_timer":
        every = [*timers.ringing(), *timers.pending()]
        named = [timer for timer in every if timer.name.casefold() == name.casefold()]
        meant = every if name == "all" else named if name else timers.ringing() or every
        if not meant and name != "all":
            raise VoicedError(f"there is no timer named {name!r}" if name else "there is no timer")
        if len(meant) > 1 and not name:
            raise VoicedError(f"there are {len(meant)} timers: name one, or cancel all")
        for timer in meant:
            timers.cancel(timer)
    await timers.saved()
    return [
        {
            "name": timer.name,
            "seconds": timer.seconds,
            "left": round(max(0, timer.left), 1),
            "paused": timer.paused_at is not None,
            "ringing": timer in timers.ringing(),
        }
        for timer in (*timers.ringing(), *timers.pending())
    ]


async def _sounds(pcm: bytes, rate: int) -> Events:
    for start in range(0, len(pcm), 2 * rate):
        yield Sound(from_pcm16(pcm[start : start + 2 * rate]), rate)
