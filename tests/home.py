"""A satellite, and aioesphomeapi, the client that Home Assistant uses."""

import asyncio
import base64
import io
import socket
from contextlib import AsyncExitStack, asynccontextmanager

import numpy as np
import soundfile
from aioesphomeapi import (
    APIClient,
    VoiceAssistantEventType,
)
from aiohttp import web

from tests.stage import Log, LoggedHub, settings, sine, wav
from voiced.daemon.wiring import Daemon
from voiced.sim.card import SimulatedCard
from voiced.tasks import running

KEY = base64.b64encode(bytes(range(32))).decode()


def encoded(kind, seconds=0.2):
    soundfile.write(file := io.BytesIO(), sine(300, seconds, rate=22_050), 22_050, format=kind)
    return file.getvalue()


@asynccontextmanager
async def media_server():
    async def serve(request):
        match request.match_info["name"]:
            case "huge":
                return web.Response(body=bytes(17 << 20))
            case "wild" | "slow":
                rate = 16_000 if request.match_info["name"] == "wild" else 1
                samples = np.array([np.inf, np.nan, -1e30, 0.5], "f")
                return web.Response(body=wav(samples, rate, "FLOAT", "AIFF"))
            case "page":
                return web.Response(text="<html>")
            case "file":
                raise web.HTTPFound("file:///etc/passwd")
            case kind:
                return web.Response(body=encoded(kind))

    app = web.Application()
    app.router.add_get("/{name}", serve)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


class Home(Log, AsyncExitStack):
    """A daemon on a simulated card in real time, and a client that the test scripts."""

    def __init__(self, tmp_path, *assignments):
        super().__init__()
        self.events, self.told, self.entities = [], [], {}
        self._state_file, self._assignments = tmp_path / "state.json", assignments
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]

    async def __aenter__(self):
        ours = [f"listen=127.0.0.1:{self.port}", f"key={KEY}", "advertise=false", "area=Hall"]
        chosen = settings(
            "backend.kind=homeassistant", *(f"homeassistant.{s}" for s in ours), *self._assignments
        )
        card, hub = SimulatedCard([]), LoggedHub(self.events.append)
        self.daemon = Daemon(chosen, card, hub, folder=self._state_file.parent)
        await self.enter_async_context(running(card.run()))
        await self.enter_async_context(running(self.daemon.run()))
        self.url = await self.enter_async_context(media_server())
        await self.until(lambda: self.named("ready") and self.named("backend_waiting"))
        return self

    async def connect(self, key=KEY, subscribe=True):
        async def note(what):
            self.told.append(what)
            return 0

        self.client = client = APIClient("127.0.0.1", self.port, None, noise_psk=key)
        await client.connect(login=True)
        self.push_async_callback(client.disconnect, force=True)
        if subscribe:
            client.subscribe_states(lambda state: self.entities.update({state.key: state}))
            client.subscribe_voice_assistant(
                handle_start=lambda *args: note("start"),
                handle_stop=lambda abort: note("abort" if abort else "end"),
                handle_audio=lambda *args: note("audio"),
                handle_announcement_finished=lambda message: note("finished"),
            )
            await client.device_info()

    def has_saved(self, text):
        return self._state_file.exists() and text in self._state_file.read_text()

    def send(self, name, **data):
        kind = VoiceAssistantEventType[f"VOICE_ASSISTANT_{name}"]
        self.client.send_voice_assistant_event(kind, data)

    async def start_turn(self):
        self.told.clear()
        self.daemon.wake()
        await self.until(lambda: "audio" in self.told)

    def answer(self, **intent):
        self.send("RUN_START")
        self.send("STT_END", text="hello")
        self.send("INTENT_END", **intent)
        self.send("TTS_END", url=f"{self.url}/WAV")
        self.send("RUN_END")

    async def until(self, condition):
        async with asyncio.timeout(10):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    async def outcome(self):
        count = len(self.outcomes)
        await self.until(lambda: len(self.outcomes) > count)
        return self.outcomes[count]
