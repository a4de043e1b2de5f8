"""SpeexDSP's adaptive filter and its suppressor of what the filter leaves, through ctypes."""

import ctypes
import weakref
from functools import cache

from voiced.audio.frames import RATE, Samples, from_pcm16, to_pcm16
from voiced.errors import VoicedError

BLOCK = 320
_TAPS = 4160

# From speex_echo.h and speex_preprocess.h.
_ECHO_SET_SAMPLING_RATE = 24
_SET_NOISE_SUPPRESS = 18
_SET_ECHO_STATE = 24


@cache
def library() -> ctypes.CDLL:
    try:
        speex = ctypes.CDLL("libspeexdsp.so.1")
    except OSError:
        raise VoicedError(
            "cancelling echo needs SpeexDSP", "run `sudo apt install libspeexdsp1`"
        ) from None
    speex.speex_echo_state_init.restype = speex.speex_preprocess_state_init.restype = (
        ctypes.c_void_p
    )
    return speex


def is_installed() -> bool:
    try:
        return bool(library())
    except VoicedError:
        return False


class Speex:
    """It needs one clock and a fixed delay. Its output is one `BLOCK` behind its input."""

    def __init__(self) -> None:
        self._speex = speex = library()
        self._filter = ctypes.c_void_p(speex.speex_echo_state_init(BLOCK, _TAPS))
        self._suppressor = ctypes.c_void_p(speex.speex_preprocess_state_init(BLOCK, RATE))
        weakref.finalize(self, speex.speex_echo_state_destroy, self._filter)
        weakref.finalize(self, speex.speex_preprocess_state_destroy, self._suppressor)
        rate, none = ctypes.byref(ctypes.c_int(RATE)), ctypes.byref(ctypes.c_int(0))
        speex.speex_echo_ctl(self._filter, _ECHO_SET_SAMPLING_RATE, rate)
        speex.speex_preprocess_ctl(self._suppressor, _SET_ECHO_STATE, self._filter)
        speex.speex_preprocess_ctl(self._suppressor, _SET_NOISE_SUPPRESS, none)

    def cancel(self, heard: Samples, played: Samples) -> Samples:
        near, far = to_pcm16(heard), to_pcm16(played)
        out, blocks = ctypes.create_string_buffer(2 * BLOCK), []
        for at in range(0, len(near), 2 * BLOCK):
            block = slice(at, at + 2 * BLOCK)
            self._speex.speex_echo_cancellation(self._filter, near[block], far[block], out)
            self._speex.speex_preprocess_run(self._suppressor, out)
            blocks.append(out.raw)
        return from_pcm16(b"".join(blocks))
