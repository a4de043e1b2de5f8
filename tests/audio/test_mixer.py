import asyncio

import numpy as np
import pytest

from tests.stage import virtually
from voiced.audio.frames import RATE, Sound, silence
from voiced.audio.mixer import Mixer
from voiced.audio.playback import Playback
from voiced.audio.tape import Lane

BLOCK = 320


def steady(level, blocks):
    return Sound(np.full(blocks * BLOCK, level, np.float32), RATE)


def attached(emit, **levels):
    mixer = Mixer(emit)
    mixer.attach(RATE)
    for lane, (level, blocks) in levels.items():
        mixer.start(mixer.prepare(steady(level, blocks), Lane[lane]))
    return mixer


def render(mixer, blocks):
    """The last sample of each block."""
    ends = []
    for _ in range(blocks):
        mixer.fill(out := silence(BLOCK), mixer.position / RATE)
        ends.append(round(float(out[-1]), 4))
    return ends


@virtually
async def test_lanes_are_summed_within_full_scale_and_the_tape_holds_the_sum(emit):
    mixer = attached(emit, CUE=(0.5, 1), VOICE=(0.4, 2), MEDIA=(0.2, 3))
    assert render(mixer, 4) == [1, 0.6, 0.2, 0]
    assert mixer.tape.read(np.array([160.0, 480, 800])) == pytest.approx([1, 0.6, 0.2], abs=1e-3)
    assert mixer.tape.sounding(0.021, 0.039) == {Lane.VOICE, Lane.MEDIA}
    assert mixer.tape.sounding(0.061) == set()


@virtually
async def test_a_duck_touches_one_lane_and_lapses(emit):
    mixer = attached(emit, MEDIA=(0.1, 9), VOICE=(0.5, 9))
    mixer.duck(Lane.VOICE, 0.1, seconds=0.04)
    assert render(mixer, 3) == [0.15, 0.15, 0.6]


@virtually
async def test_the_callback_signals_the_end(emit):
    mixer = attached(emit)
    mixer.start(playback := mixer.prepare(steady(0.1, 2)))
    for ended in (False, True):
        render(mixer, 1)
        await asyncio.sleep(0)
        assert (playback.ended.is_set(), mixer.is_idle) == (ended, ended)


@virtually
async def test_only_what_the_card_asked_for_counts_against_a_source(emit):
    mixer = attached(emit)
    mixer.start(playback := Playback(RATE, Lane.VOICE, patience=0.1))
    await asyncio.sleep(60)
    render(mixer, 5)
    assert not playback.starved
    render(mixer, 1)
    assert playback.starved


@virtually
async def test_frames_that_come_in_a_burst_do_not_count_against_the_speaker(emit, events):
    mixer = attached(emit, VOICE=(0.1, 9))
    await asyncio.sleep(3)
    for _ in range(12):
        mixer.check()
    assert events == []
    for _ in range(5):
        await asyncio.sleep(0.08)
        mixer.check()
    assert [entry["event"] for entry in events] == ["speaker_failed"]


@virtually
async def test_music_is_in_stereo_where_the_card_is(emit):
    for channels, expected in (2, [0.5, 0.1]), (1, [0.3]):
        mixer, music = attached(emit, VOICE=(0.1, 1)), Playback(RATE, Lane.MEDIA, channels=2)
        music.append(Sound(np.tile(np.float32([0.4, 0]), (BLOCK, 1)), RATE))
        mixer.start(music)
        mixer.fill(out := np.ones((BLOCK, channels), np.float32), 0)
        assert out[-1] == pytest.approx(expected)
        assert mixer.tape.stretch(100, 1) == pytest.approx(0.3)
