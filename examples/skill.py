#!/usr/bin/env python3
"""One more skill, for `pipeline.command`. Whatever it declines, voiced answers as before."""

import random
import re
import sys

request = sys.stdin.read().lower()
if not re.search(r"\b(flip|toss).* coin\b", request):  # loosely, as it may hear "flipper coin"
    sys.exit(204)
print(random.choice(["Heads.", "Tails."]))
