"""The whole daemon in the virtual room, beside a bare loop: `python -m benchmarks.idle CORPUS`."""

import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import soundfile

from benchmarks.music import TRACKS
from tests.process import Voiced, cli, cpu_seconds, speech
from tests.room import RATE, Room
from tests.stage import noise

SECONDS = 30
BARE_LOOP = """
import sounddevice
from benchmarks.peers import openwakeword
hear = openwakeword()
with sounddevice.InputStream(16000, 1280, channels=1, dtype="int16") as stream:
    while True:
        hear(stream.read(1280)[0][:, 0])
"""


def resident_mb(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def hiss(room, seconds):
    room.say((noise(seconds, 3e-4) * 32768).astype("int16"))


def compare(title, pids, happen):
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    started = time.monotonic()
    happen()
    seconds = time.monotonic() - started
    bare, ours = ((cpu_seconds(pid) - before[name]) / seconds for name, pid in pids.items())
    memory = " | ".join(f"{resident_mb(pid):.0f} MB" for pid in pids.values())
    print(f"| {title} | {bare:.1%} | {ours:.1%} | {ours / bare:.2f} | {memory} |", flush=True)


def main(corpus):
    reader = min((corpus / "talk").glob("reader-*"))
    talk = soundfile.read(reader, SECONDS * RATE, dtype="int16")[0]
    with Room(echo=1.0) as room, Voiced(room.env) as voiced:
        voiced.expect("ready")
        bare = subprocess.Popen([sys.executable, "-c", BARE_LOOP], env=room.env)
        try:
            hiss(room, 16)  # openwakeword's cost rises until its buffer is full
            print("| Room | Bare loop | voiced | Ratio | Its memory | voiced's |")
            print("|---" * 6 + "|")
            measure = partial(compare, pids={"bare": bare.pid, "voiced": voiced.process.pid})
            measure("A faint hiss", happen=lambda: hiss(room, SECONDS))
            measure("Unbroken talk", happen=lambda: room.say(talk))
            for title, source in ("It plays music", TRACKS[0]), ("It plays talk radio", reader):
                cli(room, "ctl", "music", source).check_returncode()
                hiss(room, 12)
                measure(title, happen=lambda: hiss(room, SECONDS))
            cli(room, "ctl", "stop")
        finally:
            bare.kill()
        room.say(speech("alexa", "question"))
        voiced.expect("turn")
        hiss(room, 2)
        print(f"\nAfter a turn, voiced holds {resident_mb(voiced.process.pid):.0f} MB")
        print("Underflows:", sum(voiced.values("speaker_underflow", "count")))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
