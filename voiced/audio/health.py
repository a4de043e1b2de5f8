"""Notices a microphone that delivers frames but cannot hear."""

import math
from collections import deque

import numpy as np
import structlog

from voiced.audio.frames import FRAME, FRAME_SECONDS, Samples

log = structlog.get_logger()

SILENT_FIX = "press its mute button, or unmute Capture in alsamixer"
CLIPPING_FIX = "lower Capture in alsamixer, or the speaker's volume"

_SILENT_FRAMES = round(10 / FRAME_SECONDS)
_STEADY_FRAMES = round(2 / FRAME_SECONDS)
_STEADY_RANGE = 3.0
_CLIPPED_FRAMES = 8  # more than the beep can fill
_CLIPPED_WITHIN = round(10 / FRAME_SECONDS)


class MicrophoneHealth:
    """A mute button and a noise gate both send zeros. They differ in what came before: a gate
    passes only bursts, while an open microphone also carries the room's steady noise."""

    def __init__(self) -> None:
        self._frames = self._zeros = self._steady = 0
        self._low, self._high = math.inf, 0.0
        self._gated = self._silent = self._clipping = False
        self._clipped_at: deque[int] = deque(maxlen=_CLIPPED_FRAMES)

    def check(self, frame: Samples, level: float) -> None:
        self._frames += 1
        if level:
            self._on_sound(level)
        else:
            self._on_zeros()
        if level > 0.09 and np.count_nonzero(abs(frame) > 0.99) > FRAME / 100:
            self._on_clipped()

    def _on_zeros(self) -> None:
        self._zeros += 1
        if self._zeros == _SILENT_FRAMES and not self._gated:
            self._silent = True
            log.warning("microphone_silent", cause="it sends only zeros", fix=SILENT_FIX)

    def _on_sound(self, level: float) -> None:
        if self._silent:
            self._silent = False
            log.info("microphone_ok")
        if self._zeros or self._frames == 1:
            self._gated = True  # until steady noise shows otherwise
        self._low, self._high = min(self._low, level), max(self._high, level)
        if self._zeros or self._high > _STEADY_RANGE * self._low:
            self._low, self._high, self._steady = level, level, 0
        self._zeros = 0
        self._steady += 1
        self._gated &= self._steady < _STEADY_FRAMES

    def _on_clipped(self) -> None:
        self._clipped_at.append(self._frames)
        recent = [at for at in self._clipped_at if self._frames - at < _CLIPPED_WITHIN]
        if len(recent) == _CLIPPED_FRAMES and not self._clipping:
            self._clipping = True
            log.warning("microphone_clipping", cause="its gain is too high", fix=CLIPPING_FIX)
