"""The real sound card: a microphone and a speaker, perhaps of two devices, through PortAudio."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from voiced.audio import alsa, portaudio
from voiced.audio.capture import DeviceLost, Microphone
from voiced.audio.card import LOOK_IN_DMESG, DeviceBusy, DeviceUnusable, NoDevice
from voiced.audio.devices import Device, choose_microphone, choose_speaker
from voiced.audio.frames import FRAME_SECONDS, RATE, silence, to_pcm16
from voiced.audio.mixer import Mixer
from voiced.audio.portaudio import Format, Wish
from voiced.events import Emit, Problem, SpeakerChanged, Trouble
from voiced.settings import schema

_INPUT_BUFFER = 3 * FRAME_SECONDS  # slack before an overflow; a capture buffer adds no delay
_OUTPUT_BLOCK, _OUTPUT_BUFFER = 0.04, 0.04
_MOST_REAL_CHANNELS = 16  # ALSA's converting plugins claim 32 or more
_WATCH_SECONDS = 0.25  # PortAudio spins until an unplug is seen
_FULL_SCALE = np.float32(32767)


class RealCard:
    def __init__(self, settings: schema.Audio, emit: Emit, *, allow_default: bool) -> None:
        self.wanted = settings.device or "a USB microphone"
        self.formats: dict[str, str] = {}
        self._settings, self._emit, self._allow_default = settings, emit, allow_default
        self._passed_over: set[str] = set()
        self._usb_speakers: dict[str, str] = {}  # by the microphone that each was used with
        self._streams: list[Any] = []
        self._in_use: dict[Path, tuple[int | None, str]] = {}  # each node's inode and device
        self._ideal = True

    async def open(self, microphone: Microphone, mixer: Mixer) -> str:
        self._microphone, self.formats = microphone, {}
        devices = await portaudio.call("listing the devices", portaudio.scan)
        source = choose_microphone(
            devices,
            self._settings,
            allow_default=self._allow_default,
            passed_over=self._passed_over,
        )
        # Nothing may take the place of an unplugged speaker, or replies would go unheard.
        earlier = self._usb_speakers.get(source.model)
        sink = choose_speaker(devices, self._settings, source, allow_default=not earlier)
        if obstacle := source.obstacles.get("microphone"):
            raise obstacle
        if sink and isinstance(obstacle := sink.obstacles.get("speaker"), DeviceBusy):
            raise obstacle
        try:
            await self._open_speaker(sink or self._missing(earlier), mixer)
            trouble = None
        except NoDevice as error:
            mixer.attach(None)
            sink, trouble = None, Problem(Trouble.SPEAKER_FAILED, error.cause, error.fix)
        await self._open_microphone(source, microphone)

        self._emit(SpeakerChanged(sink.name if sink else None))
        if trouble:
            self._emit(trouble)
        if not (source.usb or self._settings.device):
            about = {"device": source.name}
            self._emit(Problem(Trouble.DEFAULT_DEVICE, "no USB microphone", about=about))
        self._remember(devices, source, sink)
        return source.name

    async def close(self) -> None:
        await portaudio.call("closing the sound card", self._close_streams)

    async def watch(self, reopen: Callable[[], object]) -> None:
        """On an unplug PortAudio tells nobody, and its threads spin. But the card's nodes go."""
        present = _all_nodes()
        for tick in count() if self._in_use or not self._ideal else ():
            await asyncio.sleep(_WATCH_SECONDS)
            for node, (inode, device) in self._in_use.items():
                if inode is None or _inode(node) != inode:  # a quick replug reuses the name
                    self._microphone.on_end(DeviceLost("unplugged", device))
            if not self._ideal and tick % 8 == 0 and _all_nodes() != present:
                reopen()

    def _remember(self, devices: list[Device], source: Device, sink: Device | None) -> None:
        names = {pcm.node: pcm.name for pcm in alsa.pcms()}
        nodes = sorted(alsa.open_nodes(), key=lambda node: node.name[-1])  # a microphone first
        self._in_use = {node: (_inode(node), names.get(node, source.name)) for node in nodes}
        self._ideal = bool(sink and (sink.card == source.card or self._settings.output_device))
        # When the speakerphone is unplugged, a webcam beside it must not take its place.
        self._passed_over |= {d.model for d in devices if d.inputs} - {source.model}
        self._allow_default &= not source.usb
        if sink and sink.usb:
            self._usb_speakers[source.model] = sink.model

    def _missing(self, earlier: str | None) -> NoReturn:
        if earlier:
            raise NoDevice(f"{earlier} is unplugged")
        wanted = self._settings.output_device
        raise NoDevice(f"no speaker's name contains {wanted!r}" if wanted else "none was found")

    async def _open_microphone(self, device: Device, microphone: Microphone) -> None:
        channel = self._settings.channel or 0
        if channel >= device.inputs:
            cause = f"audio.channel is {channel}, but {device.name} has {device.inputs}"
            raise DeviceUnusable(cause, "the first is 0")
        # A plugin asked for one channel would average them.
        channels = device.inputs if device.inputs <= _MOST_REAL_CHANNELS else max(2, channel + 1)

        def on_block(data: Any, count: int, times: Any, status: Any) -> None:
            # `times` can be far out through ALSA's plugins, and `SampleClock` has no need of it.
            samples = np.frombuffer(data, form.dtype)[channel::channels]
            if form.dtype == "int16":
                samples = samples / _FULL_SCALE
            microphone.on_block(samples, time.monotonic() - count / rate, status.input_overflow)

        wish = Wish(device, "microphone", channels, [RATE, 48_000], FRAME_SECONDS, _INPUT_BUFFER)
        stream, form = await self._create(wish, on_block)
        microphone.attach(rate := round(stream.samplerate))
        await self._start(wish, stream)
        self.formats["input"] = f"{rate} Hz, channel {channel} of {channels}{_remarks(form)}"

    async def _open_speaker(self, device: Device, mixer: Mixer) -> None:
        if obstacle := device.obstacles.get("speaker"):
            raise obstacle
        channels = min(device.outputs, 2)

        def fill(data: Any, count: int, times: Any, status: Any) -> None:
            if mixer.is_idle:  # nearly always, so it is kept cheap
                data[:] = bytes(len(data))
                mixer.position += count
                return
            ahead = times.outputBufferDacTime - times.currentTime
            if not 0 < ahead < 1:  # stream times stay at zero through some of ALSA's plugins
                ahead = latency
            block = silence(count * channels)
            mixer.fill(block.reshape(count, -1), time.monotonic() + ahead, status.output_underflow)
            data[:] = to_pcm16(block) if form.dtype == "int16" else block.tobytes()

        # Some speakerphones accept 16 kHz and then play it at 48.
        wish = Wish(device, "speaker", channels, [48_000], _OUTPUT_BLOCK, _OUTPUT_BUFFER)
        stream, form = await self._create(wish, fill)
        latency = stream.latency
        mixer.attach(round(stream.samplerate))
        await self._start(wish, stream)
        self.formats["output"] = f"{device.name}, {mixer.rate} Hz{_remarks(form)}"

    async def _create(self, wish: Wish, callback: Callable[..., None]) -> tuple[Any, Format]:
        def guarded(*args: Any) -> None:
            try:
                callback(*args)
            except Exception as bug:  # sounddevice would end the stream as if it were unplugged
                self._microphone.on_end(bug)

        def create() -> tuple[Any, Format]:
            finished = partial(self._microphone.on_end, DeviceLost("unplugged"))
            stream, form = wish.open(callback=guarded, finished_callback=finished)
            self._streams.append(stream)
            return stream, form

        return await portaudio.call(f"opening {wish}", create)

    async def _start(self, wish: Wish, stream: Any) -> None:
        try:
            await portaudio.call(f"starting {wish}", stream.start)
        except portaudio.sounddevice().PortAudioError as error:
            raise DeviceUnusable(f"cannot start {wish}: {error}", LOOK_IN_DMESG) from None

    def _close_streams(self) -> None:
        while self._streams:
            stream = self._streams.pop()
            stream.abort()  # stop() waits for ever on a hung device
            stream.close()


def _remarks(form: Format) -> str:
    return f", through {form.through}" if form.through else ", 16 bits" * (form.dtype == "int16")


def _inode(node: Path) -> int | None:
    try:
        return node.stat().st_ino
    except OSError:
        return None


def _all_nodes() -> set[Path]:
    return set(alsa.NODES.glob("pcm*"))
