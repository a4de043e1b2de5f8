"""One round trip with a back end, seen as Events that the machine can wait on."""

import asyncio
from contextlib import aclosing

import structlog

from voiced.audio.frames import Sound
from voiced.audio.playback import Playback
from voiced.backends.protocol import BackendError, Events, SpeechEnded, Transcript

log = structlog.get_logger()


class Exchange:
    def __init__(self, events: Events, reply: Playback) -> None:
        self.reply = reply
        self.heard_enough = asyncio.Event()
        self.answered = asyncio.Event()
        """The reply's first audio has come, or none will."""
        self.error: BackendError | None = None
        self._events = events

    async def run(self) -> None:
        try:
            async with aclosing(self._events) as events:
                async for event in events:
                    match event:
                        case SpeechEnded():
                            self.heard_enough.set()
                        case Transcript(text, final):
                            log.info("transcript", text=text, final=final)
                        case Sound() if event.seconds:
                            self.answered.set()
                            await self.reply.write(event)
        except BackendError as error:
            self.error = error
        self.reply.finish()
        self.answered.set()
