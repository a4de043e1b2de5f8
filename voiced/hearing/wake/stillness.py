"""Tells when nothing is happening, so that the networks can sleep."""

import numpy as np

from voiced.audio.frames import FRAME_SECONDS, Samples

_EDGES = [round(hertz * FRAME_SECONDS) for hertz in (150, 750, 1350, 2100, 3000, 4000)]
_CHANGE = np.log(2)  # in power; five standard deviations for steady noise in bands this wide
_ADAPTATION = 0.15
_AFTERMATH = round(1.0 / FRAME_SECONDS)  # a score can peak this long after the last sound


class Stillness:
    """It looks for change, not loudness: a faint voice changes a quiet room, and a fan does not."""

    def __init__(self, usual: Samples) -> None:
        self._usual = _bands(usual)
        self._awake_for = 0

    def is_still(self, frame: Samples, is_echo: bool = False) -> bool:
        """What is left of the speaker's own sound is no change in the room."""
        self._awake_for = (
            _AFTERMATH if not is_echo and self._changes(frame) else self._awake_for - 1
        )
        return self._awake_for <= 0

    def _changes(self, frame: Samples) -> bool:
        change = _bands(frame) - self._usual
        self._usual += _ADAPTATION * change
        return bool(max(map(abs, change.tolist())) > _CHANGE)


def _bands(frame: Samples) -> Samples:
    spectrum = np.abs(np.fft.rfft(frame)[: _EDGES[-1]])
    bands: Samples = np.log(np.add.reduceat(spectrum * spectrum, _EDGES[:-1]) + 1e-9)
    return bands
