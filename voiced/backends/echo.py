"""Replies with the request itself."""

from voiced.audio.frames import RATE, Sound
from voiced.backends.protocol import Events, Request


class Echo:
    async def check(self) -> str:
        return "echo plays each request back"

    async def converse(self, request: Request) -> Events:
        speech = await request.whole()
        for start in range(0, len(speech), RATE):
            yield Sound(speech[start : start + RATE], RATE)
