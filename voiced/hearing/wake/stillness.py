"""Tells when nothing is happening, so that the networks can sleep."""

import numpy as np

from voiced.audio.frames import FRAME_SECONDS, Samples

_BLOCK, _BANDS, _WIDTH = 32, 5, 3  # samples; bands, each of that many steps of 250 Hz
_CHANGE = 2.0  # in power; five standard deviations for steady noise in bands this wide
_ADAPTATION = 0.15
_AFTERMATH = round(1.0 / FRAME_SECONDS)  # a score can peak this long after the last sound


def _shapes() -> Samples:
    """Cosines up to 4 kHz, less what they share with hum and rumble. It is cheaper than an FFT."""
    t = (np.arange(_BLOCK)[:, np.newaxis] + 0.5) / _BLOCK
    slow, cosines = t ** np.arange(2), np.cos(np.pi * t * (2 + np.arange(_BANDS * _WIDTH)))
    shapes: Samples = np.linalg.qr(np.hstack([slow, cosines]))[0][:, 2:].T.astype(np.float32)
    return shapes


_SHAPES = _shapes()


class Stillness:
    """It looks for change, not loudness: a faint voice changes a quiet room, and a fan does not."""

    def __init__(self, usual: Samples) -> None:
        self._usual = _powers(usual)
        self._awake_for = 0

    def is_still(self, frame: Samples, is_own: bool = False) -> bool:
        """What is left of the speaker's own sound is no change in the room."""
        self._awake_for = _AFTERMATH if not is_own and self._changes(frame) else self._awake_for - 1
        return self._awake_for <= 0

    def _changes(self, frame: Samples) -> bool:
        changes = False
        for band, power in enumerate(_powers(frame)):
            ratio = power / self._usual[band]
            self._usual[band] *= ratio**_ADAPTATION
            changes = changes or not 1 / _CHANGE < ratio < _CHANGE
        return changes


def _powers(frame: Samples) -> list[float]:
    bands = (_SHAPES @ frame.reshape(-1, _BLOCK).T).reshape(_BANDS, -1)
    return [power + 1e-12 for power in np.vecdot(bands, bands).tolist()]
