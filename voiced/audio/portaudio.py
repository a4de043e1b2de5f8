"""Calls PortAudio, which can hang for good, and finds a format in which a device works."""

import asyncio
import ctypes
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from voiced.audio import alsa
from voiced.audio.alsa import Side
from voiced.audio.card import LOOK_IN_DMESG, DeviceUnusable
from voiced.audio.devices import Device, completed
from voiced.errors import VoicedError

T = TypeVar("T")

_CALL_DEADLINE = 8.0
_USUAL_RATES = (48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 96_000, 11_025, 8000)
# From portaudio.h.
_BAD_RATE, _BUSY = -9997, -9985
_BY_NAME, _ALSA = -2, 8


def sounddevice() -> Any:
    try:
        import sounddevice
    except OSError:
        raise VoicedError("PortAudio is missing", "run `sudo apt install libportaudio2`") from None
    return sounddevice


async def call(doing: str, function: Callable[[], T]) -> T:
    """Run `function` on PortAudio's thread. If it hangs, only a new process can go on."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def job() -> None:
        try:
            result.set_result(function())
        except Exception as error:
            result.set_exception(error)

    _jobs().put(job)
    with suppress(TimeoutError):
        return await asyncio.wait_for(asyncio.wrap_future(result), _CALL_DEADLINE)
    raise VoicedError(f"PortAudio has hung for {_CALL_DEADLINE:.0f} s, {doing}", LOOK_IN_DMESG)


@cache
def _jobs() -> queue.SimpleQueue[Callable[[], None]]:
    """One thread that lasts, since ALSA names a card's holder by the thread that opened it."""

    def work() -> None:
        while True:
            jobs.get()()

    jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
    threading.Thread(target=work, name="portaudio", daemon=True).start()
    return jobs


def scan() -> list[Device]:
    """The devices present now. No stream may be open."""
    sd, earlier = sounddevice(), alsa.pcms()
    if sd._initialized:
        sd._terminate()  # PortAudio lists devices only as it starts
    sd._initialize()
    default_input, default_output = sd.default.device
    listed = [
        Device(
            index=info["index"],
            name=info["name"],
            inputs=info["max_input_channels"],
            outputs=info["max_output_channels"],
            rate=round(info["default_samplerate"]),
            default_input=info["index"] == default_input,
            default_output=info["index"] == default_output,
        )
        for info in sd.query_devices()
    ]
    return completed(listed, earlier + alsa.pcms())  # a holder may come or go meanwhile


@dataclass(frozen=True)
class Format:
    rate: int
    dtype: str = "float32"  # for which PortAudio picks the card's widest
    through: str | None = None  # the ALSA device that converts for the card


@dataclass(frozen=True)
class Wish:
    """A stream, short of its format."""

    device: Device
    side: Side
    channels: int
    rates: Sequence[int]
    block_seconds: float
    buffer_seconds: float

    def open(self, **callbacks: Any) -> tuple[Any, Format]:
        """In the first format that works."""
        reason = None
        for form in self._formats():
            try:
                if alsa.address(self.device.name):
                    self._try_out(form)
                return self._stream(form, **callbacks), form
            except sounddevice().PortAudioError as error:
                if reason is None or _BAD_RATE in reason.args:
                    reason = error
                if _BUSY in error.args:
                    break
        raise DeviceUnusable(f"cannot start {self}: {reason}", LOOK_IN_DMESG)

    def __str__(self) -> str:
        return f"the {self.side} of {self.device.name}"

    def _formats(self) -> Iterator[Format]:
        # A wide format may not fit on the bus, and converting the speaker's silence is dear.
        dtypes = ("int16", "float32") if self.side == "speaker" else ("float32", "int16")
        for rate in dict.fromkeys([*self.rates, self.device.rate, *_USUAL_RATES]):
            yield from (Format(rate, dtype) for dtype in dtypes)
        if address := alsa.address(self.device.name):
            yield Format(48_000, "int16", f"plughw:{address}")
            # HDMI takes only IEC958 frames, which the configuration of a card's first device makes.
            if address.endswith(",0"):
                yield Format(48_000, "int16", f"sysdefault:CARD={self.device.card}")

    def _try_out(self, form: Format) -> None:
        """A stream with a callback hangs PortAudio if it fails to start. One without says why."""
        with closing(self._stream(form)) as trial:
            trial.start()
            if self.side == "speaker":
                trial.write(bytes(trial.write_available * trial.channels * trial.samplesize))
            trial.abort()

    def _stream(self, form: Format, **callbacks: Any) -> Any:
        sd, block = sounddevice(), round(self.block_seconds * form.rate)
        kind = sd.RawInputStream if self.side == "microphone" else sd.RawOutputStream
        with _through(form.through):
            return kind(
                form.rate, block, self.device.index, self.channels, form.dtype,
                self.buffer_seconds, dither_off=True, **callbacks,
            )  # fmt: skip


class _PaAlsaStreamInfo(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_ulong),
        ("host_api", ctypes.c_int),
        ("version", ctypes.c_ulong),
        ("device", ctypes.c_char_p),
    )


@contextmanager
def _through(name: str | None) -> Iterator[None]:
    """PortAudio can open any ALSA device by name, but sounddevice has no argument for that."""
    sd = sounddevice()
    usual = sd._get_stream_parameters

    def by_name(*args: Any) -> Any:
        parameters, *rest = usual(*args)
        parameters.device = _BY_NAME
        parameters.hostApiSpecificStreamInfo = sd._ffi.cast("void *", ctypes.addressof(info))
        return parameters, *rest

    if name:
        info = _PaAlsaStreamInfo(ctypes.sizeof(_PaAlsaStreamInfo), _ALSA, 1, name.encode())
        sd._get_stream_parameters = by_name
    try:
        yield
    finally:
        sd._get_stream_parameters = usual
