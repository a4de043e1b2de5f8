"""Checks of the sound card: directly, or through the daemon when that holds it."""

import asyncio
import statistics
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Protocol

from voiced.audio import alsa, amixer, tones
from voiced.audio.capture import Microphone
from voiced.audio.frames import FRAME_SECONDS, RATE, decibels, to_pcm16
from voiced.audio.health import CLIPPING_FIX, SILENT_FIX
from voiced.audio.mixer import Mixer
from voiced.audio.real_card import RealCard
from voiced.errors import VoicedError
from voiced.events import Emit
from voiced.hub import Hub
from voiced.service import client
from voiced.settings.schema import Settings
from voiced.tasks import running
from voiced.tools.doctor.finding import Finding

_DEVICE_FIX = "plug in a USB speakerphone, or set audio.device to a name from `voiced devices`"
_SPEAKER_FIX = "raise the volume on the device and in alsamixer, and check audio.output_device"
_DEAF_FIX = f"{SILENT_FIX}; or unplug it and plug it in"
_NO_SPEAKER_FIX = "plug one in, or set audio.output_device to a name from `voiced devices`"
_ZEROS_DB, _CLIPPING_DB, _TONE_RISE_DB = -119, -6, 10


class Probe(Protocol):
    async def level(self) -> float:
        """Of the next frame, in dB."""

    async def play_tone(self) -> None: ...


class _Card:
    def __init__(self, emit: Emit) -> None:
        self.microphone, self.mixer = Microphone(emit), Mixer(emit)

    async def level(self) -> float:
        try:
            frame = await asyncio.wait_for(self.microphone.queue.get(), 2)
        except TimeoutError:
            raise VoicedError("the device opens but sends no audio") from None
        self.mixer.check()
        return decibels(float(frame.samples.std()) if frame else 0)

    async def play_tone(self) -> None:
        playback = self.mixer.prepare(tones.test_tone(self.mixer.rate))
        await self.mixer.play(playback, tail=lambda: 0.2)
        if playback.failure:
            raise VoicedError(f"the speaker failed: {playback.failure}")


class _Daemon:
    async def level(self) -> float:
        await asyncio.sleep(FRAME_SECONDS)
        return float((await asyncio.to_thread(client.ask, "status"))["level_db"])

    async def play_tone(self) -> None:
        tone = tones.test_tone(RATE).samples
        reply = await asyncio.to_thread(
            client.ask, "play", timeout=60, rate=RATE, samples=len(tone), body=to_pcm16(tone)
        )
        if reply["outcome"] != "ok":
            raise VoicedError(f"the tone was not played: {reply['outcome']}")


async def check_sound(settings: Settings) -> AsyncIterator[Finding]:
    hub = Hub()
    card = RealCard(settings.audio, hub.emit, allow_default=False)
    probe: Probe
    try:
        try:
            status = client.ask("status")
        except client.NotRunning:
            probe = own = _Card(hub.emit)
            device, formats = await card.open(own.microphone, own.mixer), card.formats
            speaker = hub.status.speaker
            problems = {part.value: cause for part, cause in hub.status.problems.items()}
        else:
            text = f"voiced is running and holds the card, so asking it: {status['summary']}"
            yield Finding("ok", "service", text)
            if not status["capturing"]:
                cause = status["problems"].get("device", "it is still starting")
                raise VoicedError(cause, status.get("fix"))
            if lost := status["counters"]["frames_lost"]:
                yield Finding("note", "frames", f"{lost} lost", "see `journalctl -u voiced -p 4`")
            if status["muted"]:
                yield Finding("FAIL", "levels", "voiced is muted", "run `voiced ctl unmute`")
                return
            if deafness := status["problems"].get("microphone"):
                yield Finding("FAIL", "levels", f"the microphone is deaf: {deafness}", _DEAF_FIX)
            probe, device, formats = _Daemon(), status["device"], status["formats"]
            speaker, problems = status.get("speaker"), status["problems"]
        yield Finding("ok", "device", device)
        yield Finding("ok", "formats", "; ".join(f"{way}: {text}" for way, text in formats.items()))
        for finding in check_mixer(device, "Capture"):
            yield finding
        if speaker:
            for finding in check_mixer(speaker, "Playback"):
                yield finding
        elif "speaker" in problems:
            yield Finding("FAIL", "speaker", problems["speaker"], _NO_SPEAKER_FIX)
        for finding in await _check_levels_and_tone(probe):
            yield finding
    except VoicedError as error:
        yield Finding("FAIL", "device", error.cause, error.fix or _DEVICE_FIX)
    finally:
        await card.close()


def check_mixer(device: str, direction: str) -> Iterator[Finding]:
    if (card := alsa.card_number(device)) is None:
        yield Finding("note", "mixer", f"{direction} is not checked: it is not a hardware device")
        return
    try:
        controls = amixer.main_controls(amixer.listing(card), direction, device)
    except (OSError, subprocess.CalledProcessError) as error:
        yield Finding("note", "mixer", f"not checked: {error}", "install alsa-utils")
        return
    for control in controls:
        name, turn_on = f"{control.name} {control.direction}", "unmute"
        if control.direction == "Capture":
            turn_on = "cap"
        volume = "" if control.percent is None else "80% "
        fix = f"amixer -M -c {card} sset '{control.name}' {volume}{turn_on}; sudo alsactl store"
        if not control.on:
            yield Finding("FAIL", "mixer", f"{name} is muted", fix)
        elif control.is_low:
            yield Finding("FAIL", "mixer", f"{name} is low, at {control.percent}%", fix)
        else:
            level = "on" if control.percent is None else f"at {control.percent}%"
            yield Finding("ok", "mixer", f"{name} is {level}")


async def _check_levels_and_tone(probe: Probe) -> list[Finding]:
    room = [await probe.level() for _ in range(25)]
    during = []
    try:
        async with running(probe.play_tone()) as played:
            while not played.is_set():
                during.append(await probe.level())
    except VoicedError as error:
        tone = Finding("FAIL", "tone", str(error), _SPEAKER_FIX)
    else:
        tone = _judge_tone(max(during) - statistics.median(room))
    return [_judge_levels(statistics.median(room), max(room + during)), tone]


def _judge_levels(typical: float, loudest: float) -> Finding:
    if loudest < _ZEROS_DB:
        fix = f"{SILENT_FIX}. If it has a noise gate, speak while the doctor runs"
        return Finding("FAIL", "levels", "the microphone sends only zeros", fix)
    text = f"the room is at {typical:.0f} dB, and the loudest sound was {loudest:.0f} dB"
    if typical > _CLIPPING_DB:
        return Finding("FAIL", "levels", f"{text}: it clips", CLIPPING_FIX)
    return Finding("ok", "levels", text)


def _judge_tone(rise: float) -> Finding:
    if rise > _TONE_RISE_DB:
        return Finding("ok", "tone", f"the microphone heard it, {rise:.0f} dB above the room")
    if not sys.stdin.isatty():
        text = "not heard back, which is normal for a speakerphone that cancels its own echo"
        return Finding("note", "tone", text, f"if you heard nothing, {_SPEAKER_FIX}")
    if input("Did you hear a tone? [y/n] ").strip().lower().startswith("y"):
        return Finding("ok", "tone", "you heard it, and the device cancels its own echo")
    return Finding("FAIL", "tone", "nobody heard it", _SPEAKER_FIX)
