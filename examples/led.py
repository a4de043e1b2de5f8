"""Lights an LED on GPIO 17 while voiced is busy: `voiced ctl events | python3 led.py`."""

import json
import sys

from gpiozero import LED

led = LED(17)
for line in sys.stdin:
    match json.loads(line):
        case {"event": "state", "state": "IDLE"}:
            led.off()
        case {"event": "state", "state": "THINKING"}:
            led.blink(0.1, 0.1)
        case {"event": "state"}:
            led.on()
