"""Waits for a frame or an Event, whichever comes first."""

import asyncio

from voiced.audio.frames import Frame


class Inbox:
    """`asyncio.wait` would start a task per Event per frame. This starts one per Event."""

    def __init__(self, queue: asyncio.Queue[Frame | None]) -> None:
        self._queue = queue
        self._events: tuple[asyncio.Event, ...] = ()
        self._watchers: dict[asyncio.Event, asyncio.Task[None]] = {}

    async def next(self, *events: asyncio.Event) -> Frame | None:
        """The next frame, or None as soon as one of `events` is set."""
        if events != self._events:
            self._watch(events)
        if not self._queue.empty():
            await asyncio.sleep(0)  # `get` does not yield while frames wait
        while not any(map(asyncio.Event.is_set, events)):
            if frame := await self._queue.get():
                return frame
        return None

    async def aclose(self) -> None:
        watchers = list(self._watchers.values())
        self._watch(())
        await asyncio.gather(*watchers, return_exceptions=True)

    def _watch(self, events: tuple[asyncio.Event, ...]) -> None:
        self._events = events
        for event in self._watchers.keys() - events:
            self._watchers.pop(event).cancel()
        for event in set(events) - self._watchers.keys():
            self._watchers[event] = asyncio.create_task(self._nudge_on(event))

    async def _nudge_on(self, event: asyncio.Event) -> None:
        await event.wait()
        if self._queue.empty():
            self._queue.put_nowait(None)
