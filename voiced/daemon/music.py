"""Music, which belongs to the daemon and to no turn. It makes way for each."""

import asyncio
import math
from collections import deque
from collections.abc import Mapping
from contextlib import aclosing
from pathlib import Path

from voiced.audio.deck import Deck
from voiced.audio.ffmpeg import Track
from voiced.audio.mixer import Mixer
from voiced.audio.programme import programme
from voiced.audio.tape import Lane
from voiced.backends.protocol import NotPlayed
from voiced.errors import VoicedError
from voiced.events import (
    Event,
    Hub,
    Hushed,
    MusicChanged,
    MusicFailed,
    Player,
    TurnBegan,
    TurnDone,
)
from voiced.tasks import is_set_within, running

_DUCKED = 0.1
_HOLD = 0.3  # seconds after a turn, for the error tone or the next announcement
_TIME_TO_START = 18
_MOST_QUEUED = 100


class Music:
    def __init__(self, stations: Mapping[str, str], mixer: Mixer, hub: Hub) -> None:
        self._stations, self._mixer, self._hub = stations, mixer, hub
        self._tasks = asyncio.TaskGroup()
        self._starting: asyncio.Task[VoicedError | None] | None = None
        self._playing: asyncio.Task[VoicedError | None] | None = None
        self._deck = Deck(mixer)
        self._queue: deque[Track] = deque()

    async def run(self) -> None:
        with self._hub.subscribe(self._on_event):
            async with self._tasks:
                await asyncio.Event().wait()

    def find(self, source: str) -> Track:
        """A station by its name, or a URL."""
        names = {name.casefold(): name for name in self._stations}
        if not (name := names.get(source.casefold())):
            if ":" in source:
                return Track.at(source)
            known = ", ".join(self._stations) or "none is set"
            raise VoicedError(f"{source!r} is no file, URL or name in music.stations ({known})")
        place = self._stations[name]
        return Track.of(Path(place), name) if place.startswith("/") else Track.at(place, name)

    async def play(self, track: Track) -> None:
        """Returns as it begins. Until then, and if it fails, the last one plays on."""
        if not (self._hub.status.capturing and self._mixer.present):
            raise VoicedError(f"there is no speaker. {self._hub.status.summary}")
        self._cancel_start()
        self._queue.clear()
        began = asyncio.Event()
        self._starting = task = self._tasks.create_task(self._perform(track, began))
        task.add_done_callback(lambda _: began.set())
        try:
            await began.wait()
        finally:
            if task is self._starting:
                self._cancel_start()
        if task.cancelled():
            raise VoicedError(f"{track.name} was called off before it began")
        if task.done() and (failure := task.result()):
            raise NotPlayed(track.name, failure)

    async def enqueue(self, track: Track) -> None:
        if not (self._playing or self._starting):
            await self.play(track)
        elif len(self._queue) < _MOST_QUEUED:
            self._queue.append(track)
        else:
            raise VoicedError(f"{_MOST_QUEUED} tracks are waiting already")

    def clear_queue(self) -> None:
        self._queue.clear()

    def pause(self, paused: bool) -> None:
        if not self._playing:
            raise VoicedError("there is no music")
        self._deck.pause(paused)
        self._report(Player.PAUSED if paused else Player.PLAYING, self._hub.status.music.source)

    def stop(self) -> None:
        self._cancel_start()
        self._queue.clear()
        if self._playing:
            self._playing.cancel()
        self._playing = None
        self._report(Player.IDLE, None)

    async def _perform(self, track: Track, began: asyncio.Event) -> VoicedError | None:
        """`track` and then the queue. Returns why it never began, if so."""
        while True:
            failure = await self._play_through(track, began)
            if is_last := began.is_set() and not self._queue:
                self._playing = None
            if failure:
                self._hub.emit(MusicFailed(track.name, failure.cause, failure.fix, is_last))
            if is_last:
                self._report(Player.IDLE, None)
            if is_last or not began.is_set():
                return failure
            track = self._queue.popleft()

    async def _play_through(self, track: Track, began: asyncio.Event) -> VoicedError | None:
        deck, failures = Deck(self._mixer), []

        async def feed() -> None:
            try:
                async with aclosing(programme(track)) as sounds:
                    async for sound in sounds:
                        await deck.write(sound)
            except VoicedError as error:
                failures.append(error)
            deck.finish()

        async with running(feed()):
            if not await is_set_within(deck.filled, _TIME_TO_START):
                return VoicedError(f"it did not begin within {_TIME_TO_START} s")
            if not deck.is_empty:
                self._take_over(track, deck, began)
                await deck.run()
        return next(iter(failures), None)

    def _take_over(self, track: Track, deck: Deck, began: asyncio.Event) -> None:
        state = self._hub.status.music.state
        if not began.is_set():
            if self._playing:
                self._playing.cancel()
            self._playing, self._starting, state = self._starting, None, Player.PLAYING
            began.set()
        self._deck = deck
        deck.pause(state is Player.PAUSED)
        self._report(state, track.name)

    def _report(self, state: Player, source: str | None) -> None:
        if (news := MusicChanged(state, source)) != self._hub.status.music:
            self._hub.emit(news)

    def _cancel_start(self) -> None:
        if self._starting:
            self._starting.cancel()
        self._starting = None

    def _on_event(self, event: Event) -> None:
        match event:
            case TurnBegan():
                self._mixer.duck(Lane.MEDIA, _DUCKED, math.inf)
            case TurnDone():
                self._mixer.duck(Lane.MEDIA, _DUCKED, _HOLD)
            case Hushed() if self._hub.status.music.state is Player.PLAYING:
                self.stop()
