"""Lights an LED on GPIO 17 while voiced is busy, and flashes it briefly while it is muted.

Run `python3 led.py`, after `sudo apt install python3-gpiozero`. It waits for voiced, and outlives
a restart of it.
"""

import json
import subprocess
import time

from gpiozero import LED


def show(led, state, muted):
    if muted:
        led.blink(0.1, 1.9)
    elif state == "THINKING":
        led.blink(0.1, 0.1)
    elif state == "IDLE":
        led.off()
    else:
        led.on()


def follow(led):
    """Returns when voiced goes, or if it is not there."""
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["voiced", "ctl", "events"], **piped) as events:
        status = subprocess.run(["voiced", "ctl", "status", "--json"], **piped)
        if status.returncode:
            events.kill()
            return
        now = json.loads(status.stdout)
        show(led, now["state"], now["muted"])
        for event in map(json.loads, events.stdout):
            if event["event"] in ("state", "mute"):
                now |= event
                show(led, now["state"], now["muted"])


led = LED(17)
while True:
    follow(led)
    led.off()
    time.sleep(1)
