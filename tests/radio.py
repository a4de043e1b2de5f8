"""A web server on loopback that serves files, and streams that go wrong."""

import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from tests.stage import clip, sine, wav
from voiced.audio.frames import RATE, rms


def encode(samples, path, *options, rate=16_000):
    command = ["ffmpeg", "-v", "error", "-y", "-i", "-", *options, path]
    subprocess.run(command, input=wav(samples, rate), check=True)
    return path


def tune(seconds):
    """Each second has its own pitch, so that a place in it can be told."""
    return np.concatenate([sine(300 + 20 * second, 1) for second in range(seconds)])


def band(seconds):
    """Chords and a drum, as loud as the voice."""
    rng, beat = np.random.default_rng(0), RATE // 4
    decay = np.exp(-np.arange(beat) / 900)
    notes = 110 * 2 ** (rng.integers(36, size=(4 * seconds, 5)) / 12)
    beats = [
        sum(sine(n, 0.25) for n in chord) + rng.normal(0, 0.3, beat) * decay for chord in notes
    ]
    audio = np.concatenate(beats)
    return (audio * rms(clip("alexa")) / rms(audio)).astype(np.float32)


class Radio(ThreadingHTTPServer):
    """Each of `faults` spoils one request: "drop", "stall", "noise", a status or a redirect."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.faults, self.requests, self.is_live = [], [], False
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *error):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        radio = self.server
        radio.requests.append(self)
        fault = radio.faults.pop(0) if radio.faults else None
        path = radio.folder / self.path[1:].partition("?")[0]
        if isinstance(fault, int) or not path.exists():
            return self.send_error(fault or 404)
        is_redirect, body = ":" in (fault or ""), path.read_bytes()
        self.send_response(302 if is_redirect else 200)
        if is_redirect:
            self.send_header("Location", fault)
        self.send_header(*("icy-name", "Test") if radio.is_live else ("Content-Length", len(body)))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body[: len(body) // 2] if fault in ("drop", "stall") else body)
            while fault == "noise":
                self.wfile.write(bytes(1000))
        if fault == "stall":
            radio.closed.wait()
        return None

    def log_message(self, *given):
        pass
