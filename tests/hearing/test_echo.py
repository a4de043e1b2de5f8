import numpy as np
import pytest

from tests.stage import clip, noise
from voiced.audio.frames import RATE, Frame
from voiced.audio.tape import Lane, Tape
from voiced.hearing.echo import EchoCanceller
from voiced.hearing.echo.alignment import WINDOW, Alignment
from voiced.hearing.echo.delay import Delay
from voiced.sim.acoustics import Acoustics

STORY = clip("story")


def test_what_a_learning_filter_leaves_after_a_loud_passage_counts_as_echo():
    played = np.concatenate([noise(0.8, 0.1, seed=1), noise(0.8, 0.01, seed=2)])
    heard = played + noise(1.6, 0.003, seed=3)  # as if the filter could not match this part
    tape, canceller = Tape(RATE), EchoCanceller()
    canceller.set_filtering(True)
    tape.record(0, 0, played, {Lane.VOICE})
    frames = [Frame(n, 0.08 * n, samples) for n, samples in enumerate(heard.reshape(20, -1))]
    assert all(
        [canceller.clean(frame, tape, Delay(), {Lane.VOICE}).is_echo for frame in frames][10:16]
    )


@pytest.mark.parametrize("polarity", [1, -1])
def test_a_reply_that_opens_on_a_narrow_sound_does_not_blind_the_alignment(polarity):
    spectrum = np.fft.rfft(noise(0.48, 0.3))
    spectrum[:1500] = spectrum[1560:] = 0
    played = np.concatenate([np.fft.irfft(spectrum).astype(np.float32), STORY[: 2 * RATE]])
    room = polarity * Acoustics(echo_db=0, echo_delay=0).impulse_response(RATE)
    heard = np.convolve(played, room)[: len(played)] + noise(len(played) / RATE)
    tape, alignment = Tape(RATE), Alignment()
    tape.record(0, 0, played, {Lane.VOICE})
    alignment.advance(0, WINDOW + 1000)
    alignment.measure(tape, heard[:WINDOW])
    assert alignment.found
    alignment.advance(2 * RATE, WINDOW + 1000 + 2 * RATE)
    alignment.measure(tape, heard[2 * RATE - 20 :][:WINDOW])
    assert alignment.delay == pytest.approx(1020, abs=3)
