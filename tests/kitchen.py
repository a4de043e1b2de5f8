"""A pipeline that is given its transcripts, and a judge of what its skills then do."""

from pathlib import Path

from tests.stage import settings
from voiced.audio.frames import RATE, Sound, silence
from voiced.backends import pipeline
from voiced.backends.pipeline.stages import Exchange
from voiced.backends.protocol import Request, Sentence, Transcript
from voiced.daemon.timers import Timers
from voiced.events import VolumeChanged
from voiced.hub import Hub
from voiced.tasks import now

LOCAL = (
    "backend.kind=pipeline",
    "pipeline.stt=local",
    "pipeline.tts=local",
    "pipeline.chat_url=none",
)
CANNOT_HELP = "Sorry, I can't help with that."


class Typed:
    """Speech that needs no model."""

    text = ""

    async def transcribe(self, request, expected):
        yield Transcript(self.text, final=True)

    async def synthesize(self, sentence):
        yield Sound(silence(1600), RATE)


def typed_pipeline(*assignments):
    backend = pipeline.Pipeline(settings("pipeline.chat_url=none", *assignments), print)
    backend._transcriber = backend._synthesizer = Typed()
    return backend


def local_pipeline(*assignments):
    return pipeline.Pipeline(settings(*LOCAL, *assignments), print)


class Kitchen:
    """As much of the daemon as a skill uses."""

    def __init__(self, backend):
        self.hub, self.backend = Hub(), backend
        self.timers = Timers(None, None, self.hub.emit)

    async def set_volume(self, volume):
        self.hub.emit(VolumeChanged(volume))

    async def ask(self, text, word="alexa"):
        self.backend._transcriber.text = text
        return await self.hear(silence(0), word)

    async def hear(self, speech, word="alexa"):
        await self.backend.serve(self)
        request = Request(word)
        request.add(speech)
        request.end()
        self.events = [event async for event in self.backend.converse(request)]
        return " ".join(event.text for event in self.events if isinstance(event, Sentence))


def wordings(name):
    lines = Path(__file__).with_name("wordings").joinpath(name).read_text().splitlines()
    return [line.split(" | ") for line in lines if not line.startswith("#")]


async def effect_of(request, backend):
    """Of a text or of speech, in the terms of the files in wordings/. It needs virtual time."""
    kitchen, told = Kitchen(backend), "It is noon."
    backend._history.append(Exchange("What time is it?", told, None))
    backend._last_spoke = now()
    old = {
        "pasta": kitchen.timers.start(600, "pasta"),
        "laundry": kitchen.timers.start(2700, "laundry"),
    }
    await kitchen.set_volume(0.5)
    answer = await (kitchen.ask if isinstance(request, str) else kitchen.hear)(request)
    pending = kitchen.timers.pending()
    effects = [f"set {t.seconds:.0f} {t.name}".strip() for t in pending if t not in old.values()]
    effects += [
        f"add {t.left - t.seconds:.0f} {t.name}" for t in pending if abs(t.left - t.seconds) > 0.5
    ]
    if gone := [name for name, timer in old.items() if timer not in pending]:
        effects += [f"cancel {'all' if len(gone) == 2 else gone[0]}"]
    if (volume := round(100 * kitchen.hub.status.volume)) != 50:
        effects += [f"volume {volume}"]
    if effects:
        return ", ".join(effects)
    if " left." in answer:
        named = [name for name in old if name in answer]
        return "left" if len(named) == 2 else f"left {named[0]}"
    if answer.startswith("It's"):
        return "time" if answer.endswith("M.") else "date"
    return {"": "nothing", CANNOT_HELP: "other", told: "repeat"}.get(answer, answer)


def is_right(effect, wanted):
    return effect == {"louder": "volume 60", "quieter": "volume 40"}.get(wanted, wanted)
