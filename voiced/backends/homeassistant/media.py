"""Fetches the audio behind a URL from Home Assistant, within limits."""

import asyncio
import io
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager

import aiohttp

from voiced.audio.decoding import BadAudio, Source, decompress, read_wav
from voiced.audio.ffmpeg import Decoder, Track
from voiced.audio.frames import Sound
from voiced.backends.protocol import BackendError, reason_for
from voiced.errors import VoicedError
from voiced.tasks import running

STAGE = "media"
_LARGEST_HELD = 16 << 20  # bytes
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=5)  # the turn's own bounds catch a stall


async def fetch(url: str) -> AsyncGenerator[Sound, None]:
    """WAV, which voiced asks for, plays as it arrives. No error shows `url`: it holds a token."""
    try:
        track, has_begun = Track.at(url), False
        try:
            async with aclosing(_by_itself(url)) as sounds:
                async for sound in sounds:
                    has_begun = True
                    yield sound
            return
        except BadAudio:
            if has_begun:
                raise VoicedError("it is damaged") from None
        with Decoder(track, channels=1) as decoder:
            while piece := await asyncio.to_thread(decoder.next, 0.5):
                yield piece
    except VoicedError as error:
        raise BackendError(STAGE, error.cause, fix=error.fix) from None


@asynccontextmanager
async def fetching(urls: Iterable[str]) -> AsyncIterator[AsyncGenerator[Sound, None]]:
    """It begins now, and not when its sounds are first wanted: by then a URL may have expired."""
    fetched: asyncio.Queue[Sound | BackendError | None] = asyncio.Queue(1)

    async def read_ahead() -> None:
        try:
            for url in urls:
                async with aclosing(fetch(url)) as sounds:
                    async for sound in sounds:
                        await fetched.put(sound)
            await fetched.put(None)
        except BackendError as error:
            await fetched.put(error)

    async def hand_on() -> AsyncGenerator[Sound, None]:
        while item := await fetched.get():
            if isinstance(item, BackendError):
                raise item
            yield item

    async with running(read_ahead()):
        yield hand_on()


async def _by_itself(url: str) -> AsyncGenerator[Sound, None]:
    """What needs no ffmpeg, which is slow to start and may be missing."""
    try:
        async with (
            aiohttp.ClientSession(
                timeout=_TIMEOUT, auto_decompress=False, read_bufsize=_LARGEST_HELD // 2
            ) as session,
            session.get(url, headers={"Accept-Encoding": "identity"}) as response,
            aclosing(_decode(response)) as sounds,
        ):
            async for sound in sounds:
                yield sound
    except aiohttp.ClientConnectorError as error:
        raise VoicedError(f"{error.host}:{error.port}: {reason_for(error.os_error)}") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:  # the last, for an odd URL
        raise VoicedError(f"the download failed ({type(error).__name__})") from None


async def _decode(response: aiohttp.ClientResponse) -> AsyncGenerator[Sound, None]:
    if response.status != 200:
        raise VoicedError(f"{response.url.host} answered HTTP {response.status}")
    source = Source(response.content)
    if await source.peek(4) == b"RIFF":
        async with aclosing(read_wav(source)) as sounds:
            async for sound in sounds:
                yield sound
        return
    data = bytearray()
    while chunk := await source.read():
        data += chunk
        if max(len(data), response.content_length or 0) > _LARGEST_HELD:
            raise BadAudio
    for sound in decompress(io.BytesIO(data)):
        yield sound
