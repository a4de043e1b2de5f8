import numpy as np
import pytest

from tests.stage import ask, clip, perform, pitch, scene, sine, sounds, timed
from voiced.audio.frames import RATE
from voiced.sim.card import Fault


def test_a_timer_waits_for_the_turn_then_rings_until_the_wake_word():
    run = perform(
        scene(16, *ask(), (10.6, "alexa")), beside=timed((2, lambda d: d.ring())), echo_db=0
    )
    assert run.outcomes == ["ok", "interrupted", "no_speech"]
    assert run.sounding(since=12) is None


def test_a_timer_rings_until_stop_or_its_limit():
    ring = (1, lambda d: d.ring())
    assert perform(scene(5), beside=timed(ring, (4, lambda d: d.stop()))).outcomes == ["stopped"]
    waiting = (2, lambda d: d.announce(sounds(sine(300, 1))))
    run = perform(scene(3), beside=timed((0.5, lambda d: d.mute(True)), ring, ring, waiting))
    assert run.sounding()[1] == pytest.approx(15 * 60, abs=4)
    assert run.values("turn", "t")[1] < 305


def test_a_timer_rings_on_after_a_replug():
    beside = timed((1, lambda d: d.ring()), (8, lambda d: d.stop()))
    run = perform(scene(9), beside=beside, faults=[Fault("unplug", 2, 2)])
    assert run.outcomes == ["device_lost", "stopped"]


@pytest.mark.parametrize("stuck_at", [0.5, 1, 2])
def test_a_timer_outlasts_a_stuck_speaker(stuck_at):
    beside = timed((1, lambda d: d.ring()), (9, lambda d: d.stop()))
    run = perform(scene(10), beside=beside, faults=[Fault("stuck_speaker", stuck_at, 1.2)])
    assert (run.outcomes[0], run.outcomes[-1]) == ("speaker_failed", "stopped")
    assert run.sounding(since=5)


def test_a_timer_goes_ahead_of_a_full_queue():
    waiting = [(1 + n / 100, lambda d: d.announce(sounds(sine(300, 1)))) for n in range(17)]
    run = perform(
        scene(5), beside=timed(*waiting, (1.5, lambda d: d.ring()), (5, lambda d: d.stop()))
    )
    assert run.outcomes == ["ok", "stopped"]
    assert pitch(run.played[round(2.5 * RATE) :]) > 1000


def test_stopping_a_turn_does_not_dismiss_a_timer_that_nobody_has_heard():
    beside = timed((2, lambda d: d.ring()), *((at, lambda d: d.stop()) for at in (2.2, 5)))
    assert perform(scene(6, *ask()), beside=beside).outcomes == ["stopped", "stopped"]


def test_a_timer_can_be_stopped_while_the_device_is_away():
    beside = timed((1, lambda d: d.ring()), (3, lambda d: d.stop()))
    run = perform(scene(9), beside=beside, faults=[Fault("unplug", 2, 2)])
    assert run.outcomes == ["device_lost"]


@pytest.mark.parametrize("trigger", ["speech", "manual"])
def test_the_wake_word_dismisses_a_timer_with_any_trigger_and_opens_no_microphone(trigger):
    beside = timed((1, lambda d: d.ring()))
    run = perform(scene(7, (3.7, "alexa")), f"wake.trigger={trigger}", beside=beside, echo_db=-6)
    assert run.outcomes == ["stopped"]


def test_a_reply_that_says_the_wake_word_does_not_dismiss_the_timer_after_it():
    reply = np.concatenate([clip("lamp"), clip("alexa")])
    beside = timed(
        (0.5, lambda d: d.announce(sounds(reply))), (1, lambda d: d.ring()), (6, lambda d: d.stop())
    )
    uncancelled = "barge_in.mode=wake", "barge_in.cancel_echo=false"
    run = perform(scene(7), *uncancelled, beside=beside, echo_db=-6, echo_delay=0.45)
    assert run.outcomes == ["ok", "stopped"]


def test_a_wake_word_that_was_begun_before_the_timer_does_not_dismiss_it():
    beside = timed((1.4, lambda d: d.ring()), (8, lambda d: d.stop()))
    run = perform(scene(9, *ask()), beside=beside)
    assert run.values("turn", "trigger") == ["announcement", "word", "announcement"]
