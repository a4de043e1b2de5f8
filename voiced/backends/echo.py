"""Replies with the request itself."""

from voiced.audio.frames import RATE, Sound
from voiced.backends.protocol import Backend, Events, Request


class Echo(Backend):
    async def converse(self, request: Request) -> Events:
        speech = await request.whole()
        for start in range(0, len(speech), RATE):
            yield Sound(speech[start : start + RATE], RATE)
