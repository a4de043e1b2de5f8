"""Reads and writes recordings in blocks, so that their length costs no memory."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

from voiced.audio import ffmpeg
from voiced.audio.frames import RATE, Framer, Samples, Sound, silence, within_full_scale
from voiced.audio.resample import Resampler
from voiced.errors import VoicedError

_BLOCK = 16_384
_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aiff", ".aif")
_UNKNOWN_LENGTH = 0x7FFF0000  # and above: what a program that streams a WAV puts in its header


class NotRecognised(VoicedError):
    """By libsndfile."""


def find_recordings(paths: Iterable[Path]) -> Iterator[Path]:
    """Each of `paths`, or if it is a folder, the sound files anywhere in it."""
    for path in paths:
        found = [path]
        if path.is_dir():
            visible = filter(Path.is_file, path.rglob("[!.]*"))
            found = [file for file in visible if file.suffix.lower() in _SUFFIXES]
        if not found:
            raise VoicedError(f"{path} holds no recordings ({', '.join(_SUFFIXES)})")
        yield from sorted(found)


class AudioFile:
    """One channel of a recording: `channel`, or else the strongest, or with `mix` their mean."""

    def __init__(self, path: Path, channel: int | None = None, *, mix: bool = False) -> None:
        self.path = path
        with self._open() as file:
            self.rate: int = file.samplerate
            self.seconds: float = file.frames / file.samplerate
            channels: int = file.channels
        if not self.seconds:
            raise VoicedError(f"{path} holds no audio")
        if channel is not None and channel >= channels:
            raise VoicedError(
                f"audio.channel is {channel}, but {path} has {channels} (the first is 0)"
            )
        self._is_to_choose = channel is None and channels > 1 and not mix
        self._channels = slice(None) if mix else [channel or 0]

    def choose_channel(self) -> None:
        """It takes a pass over the file, so it is put off until it is needed."""
        if self._is_to_choose:
            energy = sum(np.square(block, dtype=float).sum(axis=0) for block in self._read())
            self._channels, self._is_to_choose = [int(np.argmax(energy))], False

    def blocks(self, rate: int, start: int = 0) -> Iterator[Samples]:
        """From `start` seconds on."""
        self.choose_channel()
        resampler = Resampler(self.rate, rate)
        for block in self._read(start):
            yield resampler.push(block[:, self._channels].mean(axis=1))
        yield resampler.flush()

    def frames(self, padding: float = 0.0, start: int = 0) -> Iterator[Samples]:
        """The file as the daemon would hear it, followed by `padding` seconds of silence."""
        framer = Framer()
        for block in self.blocks(RATE, start):
            yield from framer.push(block)
        yield from framer.push(silence(round(padding * RATE)))

    def _read(self, start: int = 0) -> Iterator[Samples]:
        with self._open() as file:
            if start:
                file.seek(start * self.rate)
            while len(block := file.read(_BLOCK, "float32", always_2d=True)):
                if not np.isfinite(block).all():
                    raise VoicedError(f"{self.path} is damaged: some samples are not numbers")
                yield within_full_scale(block)
            # libsndfile reads a truncated WAV without complaint, and only notes it in its log.
            sizes = re.search(r"^data : (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
            if sizes and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_LENGTH:
                raise VoicedError(f"{self.path} is damaged: it is cut short")

    @contextmanager
    def _open(self) -> Iterator[soundfile.SoundFile]:
        try:
            with self.path.open("rb") as raw:
                if not raw.seekable():
                    raise VoicedError(f"{self.path} is a pipe: save it to a file first")
                if not self.path.stat().st_size:
                    raise VoicedError(f"{self.path} is empty")
                with soundfile.SoundFile(raw.fileno(), closefd=False) as file:
                    yield file
        except OSError as error:
            raise VoicedError(f"cannot read {self.path}: {error.strerror}") from None
        except soundfile.LibsndfileError as error:
            reason = error.error_string.removeprefix("Error : ").rstrip(".")
            raise NotRecognised(f"{self.path} is damaged or is not audio: {reason}") from None


def to_be_played(path: Path, seconds: float) -> Iterator[Sound]:
    """In mono pieces at 16 to 48 kHz, which stop soon after `seconds`."""
    track = ffmpeg.Track.of(path, str(path))
    try:
        file = AudioFile(path, mix=True)
    except NotRecognised:
        yield from _through_ffmpeg(track, seconds)
    else:
        rate, count = min(max(file.rate, RATE), ffmpeg.RATE), seconds * file.rate // _BLOCK + 2
        yield from (Sound(block, rate) for block in islice(file.blocks(rate), int(count)))


def _through_ffmpeg(track: ffmpeg.Track, seconds: float) -> Iterator[Sound]:
    try:
        with ffmpeg.Decoder(track, channels=1) as decoder:
            yield from islice(iter(lambda: decoder.next(1), None), int(seconds) + 1)
    except ffmpeg.Unplayable:
        raise VoicedError(f"{track.name} is damaged or is not audio") from None
    except VoicedError as error:
        raise VoicedError(f"cannot decode {track.name}: {error.cause}", error.fix) from None


@contextmanager
def writing(path: Path, rate: int) -> Iterator[Callable[[Samples], None]]:
    """Gives a function that appends to a mono file, in the format that `path` ends in."""
    if path.suffix.lower() not in (".wav", ".flac", ".ogg"):
        raise VoicedError(f"cannot write {path}: its name must end in .wav, .flac or .ogg")
    try:
        path.touch()  # libsndfile would not say why it cannot
    except OSError as error:
        raise VoicedError(f"cannot write {path}: {error.strerror}") from None
    try:
        with soundfile.SoundFile(path, "w", rate, 1) as file:
            yield file.write
    except soundfile.LibsndfileError as error:
        raise VoicedError(f"cannot write {path}: {error.error_string}") from None
