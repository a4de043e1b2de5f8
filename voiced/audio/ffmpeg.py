"""Has ffmpeg fetch and decode a track, in a process of its own and within limits.

Its messages quote the URL, which may hold a password. So none is passed on, only recognised.
"""

import os
import re
import select
import shutil
import stat
import subprocess
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from voiced.audio.frames import Sound, from_pcm16
from voiced.errors import VoicedError

RATE = 48_000
_FAR = 120  # seconds into a track
_PATIENCE = 15  # seconds with no output
_KEPT = 1 << 13  # bytes, of the start of its messages and of their end
_PROTOCOLS = "http,https,tcp,tls,crypto"
# None of these can name another file.
_FORMATS = "mp3,aac,loas,flac,ogg,wav,w64,aiff,caf,au,mov,matroska,asf,mpegts,wv,ape,ac3,eac3,amr"
_REFUSALS = {
    r"(?:HTTP error|Server returned) (\d{3})": "its server answered HTTP {}",
    r"Failed to resolve hostname": "its server's name is not known",
    r"Connection refused": "its server refused the connection",
    r"Connection timed out": "its server does not answer",
    r"No route to host|Network is unreachable": "its server cannot be reached",
    r"\[error\].*(?i:certificate)": "its server's certificate is not trusted",
    r"unexpected TLS packet|wrong version number": "its server does not speak https there",
    r"Protocol '\w+' not on whitelist": "it leads to something other than http or https",
}
# Left to itself, ffmpeg plays mono 3 dB too softly.
_TO_STEREO = "-af", "pan=stereo|FL<FL+0.7*FC+0.7*BL+0.7*SL|FR<FR+0.7*FC+0.7*BR+0.7*SR"
_ICECAST = r" icy-\w+ *:"
_DROPPED = r"ends prematurely|Input/output error|Connection (reset|timed)|Failed to (reload|open s)"


class Unplayable(VoicedError):
    pass


class NotAudio(Unplayable):
    """It may be a playlist."""


class Track:
    """An http(s) URL or an open file, with a name that holds no secret."""

    def __init__(self, name: str, place: str | int) -> None:
        """It takes over a file's descriptor."""
        self.name, self.place = name, place
        if isinstance(place, int):
            weakref.finalize(self, os.close, place)
            if not stat.S_ISREG(os.fstat(place).st_mode):
                raise Unplayable(f"{name} is not a file")

    @classmethod
    def at(cls, url: str, name: str | None = None) -> "Track":
        with suppress(ValueError):
            parts = urlsplit(url)
            if re.match("https?://", url, re.IGNORECASE) and parts.hostname and url.isprintable():
                # A slash in a password would make a host of the user's name, or of part of it.
                host = "a stream" if url.count("@") > parts.netloc.count("@") else parts.hostname
                return cls(name or host, parts.scheme + url[len(parts.scheme) :])
        raise Unplayable("only http and https URLs are played")

    @classmethod
    def of(cls, path: Path, name: str | None = None) -> "Track":
        try:
            return cls(name or path.name, os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        except OSError as error:
            raise Unplayable(f"cannot read {path}: {error.strerror}") from None


def locate() -> str:
    if not (program := shutil.which("ffmpeg")):
        raise VoicedError("ffmpeg is not installed", "run `sudo apt install ffmpeg`")
    return program


class Run:
    """One run of ffmpeg. `read` blocks; leaving the `with` block, on any thread, ends it."""

    def __init__(self, track: Track, reading: Sequence[str], writing: Sequence[str]) -> None:
        self.track, self._lock = track, threading.Lock()
        self._first_words = self._last_words = b""
        quiet = "-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info", "-threads", "1"
        try:
            self._process = subprocess.Popen(
                [locate(), *quiet, *reading, *_source(track), *writing, "pipe:1"],
                stdin=track.place if isinstance(track.place, int) else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={name: os.environ.get(name, "") for name in ("PATH", "HOME")},
                start_new_session=True,  # Ctrl-C is for the daemon
            )
        except OSError as error:
            raise VoicedError(f"cannot run ffmpeg: {error.strerror}") from None
        os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + 5)
        assert self._process.stdout
        assert self._process.stderr
        self._out, self._err = self._process.stdout.fileno(), self._process.stderr.fileno()
        self._open = {self._out, self._err}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        def reap() -> None:
            with self._lock, self._process:
                self._open.clear()

        self._process.kill()
        threading.Thread(target=reap).start()

    def read(self, count: int) -> bytes:
        """Fewer than `count` only at the end."""
        data, deadline = b"", time.monotonic() + _PATIENCE
        with self._lock:
            while self._open and len(data) < count:
                if (left := deadline - time.monotonic()) <= 0:
                    raise Unplayable(f"it sent no audio for {_PATIENCE} s")
                for pipe in select.select(self._open, [], [], left)[0]:
                    more = os.read(pipe, count - len(data) if pipe == self._out else _KEPT)
                    if not more:
                        self._open.remove(pipe)
                    elif pipe == self._out:
                        data += more
                    else:
                        self._first_words = (self._first_words + more)[:_KEPT]
                        self._last_words = (self._last_words + more)[-_KEPT:]
            if not self._open:
                self._process.wait()
        return data

    def said(self, pattern: str, *, lately: bool = False) -> re.Match[str] | None:
        words = self._last_words if lately else self._first_words
        return re.search(pattern, words.decode(errors="replace"))

    @property
    def failed(self) -> bool:
        return bool(self._process.returncode)


class Decoder(Run):
    def __init__(self, track: Track, start: float = 0, channels: int = 2) -> None:
        formats = _FORMATS + ",hls" * isinstance(track.place, str)
        layout = _TO_STEREO if channels == 2 else ("-ac", "1")
        # Decoding up to the start always works. Seeking needs a server that can.
        skip, is_far = ["-ss", f"{start:.3f}"] * bool(start), start > _FAR
        super().__init__(
            track,
            ["-format_whitelist", formats, *skip * is_far],
            [*skip * (not is_far), "-map", "0:a:0", *layout, "-ar", str(RATE), "-f", "s16le"],
        )
        self._channels, self._began = channels, bool(start)

    @property
    def has_length(self) -> bool:
        return bool(self.said(r"Duration: \d") or self.said(r"should be \d{1,15}\b", lately=True))

    @property
    def is_radio(self) -> bool:
        return not self.has_length and bool(self.said(f"{_ICECAST}|Input #0, hls"))

    def next(self, seconds: float) -> Sound | None:
        """None at the track's true end. Any other raises `Unplayable`."""
        width = 2 * self._channels
        pcm = self.read(round(seconds * RATE) * width)
        if len(pcm) >= width:
            self._began, samples = True, from_pcm16(pcm[: len(pcm) // width * width])
            return Sound(samples.reshape(-1, 2) if self._channels == 2 else samples, RATE)
        is_remote = isinstance(self.track.place, str)
        dropped = self.said(_DROPPED, lately=True) or (self.is_radio and self.said(_ICECAST))
        if self._began and not (self.failed or (is_remote and dropped)):
            return None
        for pattern, cause in _REFUSALS.items():
            if found := self.said(pattern, lately=True):
                raise Unplayable(cause.format(*found.groups()))
        if self._began:
            raise Unplayable("the stream dropped" if is_remote else "it is damaged")
        if is_remote and self.said("partial file", lately=True):
            raise Unplayable("its index is at its end, and its server cannot seek (no HTTP Range)")
        raise NotAudio("it is not playable audio")


def fetcher(track: Track) -> Run:
    """Gives the track's bytes as they are."""
    return Run(track, ["-f", "data"], ["-map", "0", "-c", "copy", "-f", "data"])


def _source(track: Track) -> list[str]:
    if isinstance(track.place, str):
        verify = ["-tls_verify", "1"] * track.place.startswith("https")
        timeout = "-rw_timeout", str(2 * _PATIENCE * 10**6)  # in case the daemon is killed
        probe = "-formatprobesize", "16384"  # or radio, joined in mid-frame, takes seconds more
        return ["-protocol_whitelist", _PROTOCOLS, *timeout, *probe, *verify, "-i", track.place]
    os.lseek(track.place, 0, os.SEEK_SET)
    # It can seek only in a file that it opens, and another user's may be closed to it.
    protocol = "file" if os.access(f"/proc/self/fd/{track.place}", os.R_OK) else "pipe"
    address = "file:/proc/self/fd/0" if protocol == "file" else "pipe:0"
    return ["-protocol_whitelist", protocol, "-i", address]
