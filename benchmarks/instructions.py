"""Idle instructions and buttons, on Linux's own USB driver: `python -m benchmarks.instructions`.

The guest's clock counts instructions, a billion to the second, so this is the same on any machine.
"""

import compileall
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from tests import guest
from tests.process import Voiced, cpu_seconds
from tests.usb_room import AIR_RATE, ANKER_S330, JABRA_410, UsbRoom

SECONDS = 10
EMPTY_CALLBACKS = """
import sounddevice as sd, sys, time
rate, alike = int(sys.argv[1]), {"dither_off": True, "callback": lambda *given: None}
with (
    sd.RawInputStream(rate, rate * 8 // 100, 0, 1, "float32", 0.24, **alike),
    sd.RawOutputStream(48_000, 3840, 0, 2, "float32", 0.24, **alike),
):
    print(flush=True)
    time.sleep(1000)
"""


def millions(pid):
    time.sleep(SECONDS)
    before, started = cpu_seconds(pid), time.monotonic()
    time.sleep(SECONDS)
    return 1000 * (cpu_seconds(pid) - before) / (time.monotonic() - started)


def to_its_sound(room, device, button):
    pressed = room.now()
    device.press(button)
    time.sleep(1.5)
    return f"{button}: {np.flatnonzero(room.heard(pressed)[:, 0])[0] / AIR_RATE:.2f} s"


def in_the_guest():
    print("| Microphone | Empty callbacks | voiced | Ratio |\n" + "|---" * 4 + "|")
    for model, rate in (JABRA_410, 16_000), (ANKER_S330, 48_000):
        with UsbRoom() as room:
            device = room.plug(model)
            command = [sys.executable, "-c", EMPTY_CALLBACKS, str(rate)]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as bare:
                bare.stdout.readline()
                empty = millions(bare.pid)
                bare.kill()
            with Voiced(os.environ) as voiced:
                voiced.expect("ready", 120)
                ours = millions(voiced.process.pid)
                if model.buttons:
                    presses = [to_its_sound(room, device, b) for b in ("mute", "mute", "call")]
        print(f"| {rate // 1000} kHz | {empty:.1f} | {ours:.1f} | {ours / empty:.2f} |")
    print("\nFrom a button to its sound.", *presses, sep="  ")


if __name__ == "__main__":
    if "guest" in sys.argv:
        in_the_guest()
    else:
        compileall.compile_dir(Path(__file__).parents[1] / "voiced", quiet=2)
        sys.exit(guest.run([sys.executable, "-m", "benchmarks.instructions", "guest"]))
