"""Decodes what others send to be played: raw PCM, WAV whose header cannot be trusted, and files."""

import io
import re
import struct
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Protocol

from voiced.audio.frames import Samples, Sound, within_full_scale

_SUBTYPES = {
    (1, 1): "PCM_U8", (1, 2): "PCM_16", (1, 3): "PCM_24", (1, 4): "PCM_32",
    (3, 4): "FLOAT", (3, 8): "DOUBLE", (6, 1): "ALAW", (7, 1): "ULAW",
}  # fmt: skip
_EXTENSIBLE = 0xFFFE
_RIFF = re.compile(rb"RIFF....WAVE", re.DOTALL)
# A chunk of up to 16 MiB, another WAV, or an ID3 tag. Audio almost never looks like one.
_TRAILER = re.compile(rb"[ -~]{4}...\0|RIFF|ID3[\2-\4]\0|TAG[ -~\0]{5}", re.DOTALL)
_LONGEST_HEADER = 1 << 20
_READ = 1 << 15


class Stream(Protocol):
    async def read(self, count: int, /) -> bytes: ...


class BadAudio(Exception):
    pass


@dataclass
class PcmDecoder:
    rate: int
    width: int
    channels: int
    encoding: int = 1  # WAV's format tag
    _rest: bytes = b""

    def __post_init__(self) -> None:
        _check_format(self.rate, self.channels)
        if (self.encoding, self.width) not in _SUBTYPES:
            raise BadAudio(f"unplayable audio: format {self.encoding}, {self.width} bytes wide")

    def decode(self, data: bytes) -> Sound:
        """`data` may end in the middle of a sample."""
        import soundfile

        data = self._rest + data
        whole = len(data) - len(data) % (self.width * self.channels)
        self._rest = data[whole:]
        subtype = _SUBTYPES[self.encoding, self.width]
        raw = io.BytesIO(data[:whole]), "r", self.rate, self.channels, subtype, "LITTLE", "RAW"
        with soundfile.SoundFile(*raw) as file:
            return _mono(file.read(dtype="float32", always_2d=True), self.rate)


def decompress(data: BinaryIO) -> Iterator[Sound]:
    """A whole file, in any format that libsndfile reads."""
    import soundfile

    try:
        with soundfile.SoundFile(data) as file:
            _check_format(file.samplerate, file.channels)
            while len(block := file.read(min(file.samplerate, _READ), "float32", always_2d=True)):
                yield _mono(block, file.samplerate)
    except soundfile.LibsndfileError as error:
        raise BadAudio(error.error_string) from None


def _check_format(rate: int, channels: int) -> None:
    if not (4000 <= rate <= 384_000 and 1 <= channels <= 32):
        raise BadAudio(f"unplayable audio: {rate} Hz, {channels} channels")


def _mono(block: Samples, rate: int) -> Sound:
    return Sound(within_full_scale(block).mean(axis=1), rate)


class Source:
    """A stream whose next bytes can be looked at before they are taken."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._ahead = stream, b""

    async def peek(self, count: int) -> bytes:
        """Fewer than `count` only at the end."""
        while len(self._ahead) < count and (more := await self._stream.read(_READ)):
            self._ahead += more
        return self._ahead[:count]

    async def take(self, count: int) -> bytes:
        await self.peek(count)
        return await self.read(count)

    async def read(self, count: int = _READ) -> bytes:
        """Whatever has arrived, up to `count`."""
        await self.peek(min(count, 1))
        data, self._ahead = self._ahead[:count], self._ahead[count:]
        return data

    async def skip_to(self, pattern: re.Pattern[bytes], length: int) -> None:
        """Drop all that comes before `pattern`, which is `length` bytes long."""
        while not (found := pattern.search(self._ahead)):
            if not (more := await self._stream.read(_READ)):
                break
            self._ahead = self._ahead[-length:] + more
        self._ahead = self._ahead[found.start() :] if found else b""


async def read_wav(stream: Stream) -> AsyncGenerator[Sound, None]:
    """The audio in `stream`, up to its end, whatever length the header claims.

    Programs that stream write 0 or 0xFFFFFFFF there. The length is believed only if metadata or
    another WAV begins exactly where it says.
    """
    source = Source(stream)
    while await source.peek(1):
        decoder, length = await _read_header(source)
        remaining = length
        while data := await source.read(remaining):
            remaining -= len(data)
            yield decoder.decode(data)
        if not await _skip_trailers(source, padded=length % 2):
            while data := await source.read():
                yield decoder.decode(data)


async def _read_header(source: Source) -> tuple[PcmDecoder, int]:
    if not _RIFF.match(await source.take(12)):
        raise BadAudio("its output is not a WAV file")
    decoder, budget = None, _LONGEST_HEADER
    try:
        while True:
            name, size = struct.unpack("<4sI", await source.take(8))
            if name == b"data" and decoder:
                return decoder, size
            if (budget := budget - size - 64) < 0:
                raise BadAudio("its WAV header is over 1 MiB")
            chunk = await source.take(size + size % 2)
            if name == b"fmt ":
                encoding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", chunk)
                if encoding == _EXTENSIBLE:
                    (encoding,) = struct.unpack_from("<H", chunk, 24)
                decoder = PcmDecoder(rate, bits // 8, channels, encoding)
    except struct.error:
        raise BadAudio("its WAV header is cut short") from None


async def _skip_trailers(source: Source, padded: int) -> bool:
    """If the audio has ended here, go on to the next WAV or the end. Some writers do not pad."""
    ahead = await source.peek(padded + 8)
    if len(ahead) > padded and not any(_TRAILER.match(ahead, at) for at in (0, padded)):
        return False
    await source.skip_to(_RIFF, 12)
    return True
