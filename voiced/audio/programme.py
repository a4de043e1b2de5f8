"""All the audio that a track leads to, through playlists and dropped connections."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from urllib.parse import urljoin

from voiced.audio.ffmpeg import Decoder, NotAudio, Track, Unplayable, fetcher
from voiced.audio.frames import Sound
from voiced.tasks import now

_PIECE = 0.5  # seconds
_FIRST_PAUSE, _LONGEST_PAUSE, _GIVE_UP_AFTER = 0.5, 4.0, 30.0
_RECOVERED = 10.0  # seconds of audio, after which a drop is a new one
_STALE = 60.0  # seconds for which radio was held up, after which it is joined anew
_DEEPEST, _MOST_FAILURES = 2, 5  # playlists within each other; of their entries, in a row
_LARGEST_LIST = 1 << 20


async def programme(track: Track, depth: int = 0) -> AsyncGenerator[Sound, None]:
    """In stereo. Raises `Unplayable`."""
    try:
        async with aclosing(_through_drops(track)) as sounds:
            async for sound in sounds:
                yield sound
        return
    except NotAudio:
        if depth == _DEEPEST or not (entries := await _entries_of(track)):
            raise
    # Whether they are an album's songs or a station's mirrors, each gives way to the next.
    failures: list[Unplayable] = []
    for entry in entries:
        try:
            async with aclosing(programme(entry, depth + 1)) as sounds:
                async for sound in sounds:
                    failures.clear()
                    yield sound
        except Unplayable as failure:
            failures.append(failure)
            if len(failures) == _MOST_FAILURES:
                break
    if failures:
        raise Unplayable(failures[0].cause)


async def _through_drops(track: Track) -> AsyncGenerator[Sound, None]:
    """Only what has begun to play is tried again."""
    played, start, pause = 0.0, 0.0, _FIRST_PAUSE
    give_up_at: float | None = None
    while True:
        before = played
        try:
            with Decoder(track, start) as decoder:
                while sound := await asyncio.to_thread(decoder.next, _PIECE):
                    played, offered_at = played + sound.seconds, now()
                    yield sound
                    if now() > offered_at + _STALE and decoder.is_radio:
                        break
                else:
                    return
        except Unplayable as error:
            if not played:
                raise
            if give_up_at is None or played >= before + _RECOVERED:
                give_up_at, pause = now() + _GIVE_UP_AFTER, _FIRST_PAUSE
            if now() >= give_up_at or isinstance(track.place, int):
                raise Unplayable(error.cause) from None
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        if start or (played > before and decoder.has_length):
            start = played


async def _entries_of(track: Track) -> list[Track]:
    """Of an .m3u or a .pls. Only http and https count, wherever the list itself is."""
    with fetcher(track) as run:
        data = await asyncio.to_thread(run.read, _LARGEST_LIST + 1)
    text = data.decode("utf-8-sig", "replace")
    if "#EXT-X-" in text and isinstance(track.place, int):
        raise Unplayable("HLS is played by its URL, and not from disk")
    if "\0" in text or "#EXT-X-" in text:
        return []
    lines = [line.strip() for line in text.splitlines()]
    if any(line.lower() == "[playlist]" for line in lines):
        names = [found[1] for line in lines if (found := re.match(r"(?i)file\d+ *= *(.+)", line))]
    else:
        names = [line for line in lines if line and not line.startswith("#")]
        looks_like_one = text.startswith("#EXTM3U") or all(map(_is_address, names))
        if not looks_like_one:
            return []
    if len(data) > _LARGEST_LIST:
        raise Unplayable("its playlist is over 1 MiB")
    base, entries = track.place if isinstance(track.place, str) else "", []
    for name in names:
        with suppress(Unplayable, ValueError):
            entries.append(Track.at(urljoin(base, name)))
    if names and not entries:
        raise Unplayable("a playlist may name only http and https URLs, and no files")
    return entries


def _is_address(line: str) -> bool:
    return bool(re.fullmatch(r"\w+://.+|[^<>{}]+\.\w{2,4}(\?\S*)?", line))
