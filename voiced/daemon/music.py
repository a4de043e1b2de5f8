"""Music, which belongs to the daemon and to no turn. It makes way for each."""

import asyncio
import math
from collections import deque
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path

from voiced.audio.deck import Deck
from voiced.audio.ffmpeg import Track
from voiced.audio.mixer import Mixer
from voiced.audio.programme import programme
from voiced.audio.tape import Lane
from voiced.backends.protocol import NotPlayed
from voiced.errors import VoicedError
from voiced.events import Event, Hushed, MusicChanged, MusicFailed, Player, TurnBegan, TurnDone
from voiced.hub import Hub
from voiced.tasks import is_set_within, running

_DUCKED = 0.1
_HOLD = 0.3  # seconds after a turn, for the error tone or the next announcement
_TIME_TO_START = 18
_MOST_QUEUED = 100


@dataclass(eq=False)
class _Show:
    """A track, and those that are queued behind it."""

    tracks: deque[Track]
    task: asyncio.Task[VoicedError | None] = field(init=False)
    began: asyncio.Event = field(default_factory=asyncio.Event)
    deck: Deck | None = None
    is_paused: bool = False


class Music:
    def __init__(self, stations: Mapping[str, str], mixer: Mixer, hub: Hub) -> None:
        self._stations, self._mixer, self._hub = stations, mixer, hub
        self._tasks = asyncio.TaskGroup()
        self._starting: _Show | None = None
        self._playing: _Show | None = None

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
        self._starting = show = _Show(deque([track]))
        show.task = self._tasks.create_task(self._perform(show))
        show.task.add_done_callback(lambda _: show.began.set())
        try:
            await show.began.wait()
        finally:
            if show is self._starting:
                self._cancel_start()
        if show.task.cancelled():
            raise VoicedError(f"{track.name} was called off before it began")
        if show.task.done() and (failure := show.task.result()):
            raise NotPlayed(track.name, failure)

    async def enqueue(self, track: Track) -> None:
        if not (show := self._starting or self._playing):
            await self.play(track)
        elif len(show.tracks) < _MOST_QUEUED:
            show.tracks.append(track)
        else:
            raise VoicedError(f"{_MOST_QUEUED} tracks are waiting already")

    def clear_queue(self) -> None:
        if self._playing:
            self._playing.tracks.clear()

    def pause(self, paused: bool) -> None:
        if not (shows := [*filter(None, (self._starting, self._playing))]):
            raise VoicedError("there is no music")
        for show in shows:
            show.is_paused = paused
        if self._playing:
            self._apply(self._playing, self._hub.status.music.source)

    def stop(self) -> None:
        self._cancel_start()
        if self._playing:
            self._playing.task.cancel()
            self._playing = None
            self._hub.emit(MusicChanged(Player.IDLE, None))

    async def _perform(self, show: _Show) -> VoicedError | None:
        """Returns why its last track failed, if it did."""
        failure = None
        while show.tracks:
            failure = await self._play_through(track := show.tracks.popleft(), show)
            if is_over := show is self._playing and not show.tracks:
                self._playing = None
            if failure:
                self._hub.emit(MusicFailed(track.name, failure.cause, failure.fix, is_over))
            elif is_over:
                self._hub.emit(MusicChanged(Player.IDLE, None))
        return failure

    async def _play_through(self, track: Track, show: _Show) -> VoicedError | None:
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
                show.deck = deck
                self._take_over(show)
                self._apply(show, track.name)
                await deck.run()
        return next(iter(failures), None)

    def _take_over(self, show: _Show) -> None:
        if show is self._starting:
            if self._playing:
                self._playing.task.cancel()
            self._playing, self._starting = show, None
            show.began.set()

    def _apply(self, show: _Show, source: str | None) -> None:
        assert show.deck
        show.deck.pause(show.is_paused)
        news = MusicChanged(Player.PAUSED if show.is_paused else Player.PLAYING, source)
        if news != self._hub.status.music:
            self._hub.emit(news)

    def _cancel_start(self) -> None:
        if self._starting:
            self._starting.task.cancel()
        self._starting = None

    def _on_event(self, event: Event) -> None:
        match event:
            case TurnBegan():
                self._mixer.duck(Lane.MEDIA, _DUCKED, math.inf)
            case TurnDone():
                self._mixer.duck(Lane.MEDIA, _DUCKED, _HOLD)
            case Hushed() if self._hub.status.music.state is Player.PLAYING or self._starting:
                self.stop()
