import pytest

from tests.stage import Scripted, clip, find, perform, scene, sine
from voiced.hearing.hum import without_hum
from voiced.hearing.words import Words


@pytest.mark.parametrize(
    ("word", "setting"),
    [
        ("alexa", "wake.trigger=word"),
        ("kitchen", 'wake.words=["hey kitchen"]'),
        (None, "wake.trigger=speech"),
    ],
)
def test_it_dozes_in_a_steady_room_and_a_faint_voice_rouses_it(word, setting, monkeypatch):
    times, hear, backend = [], Words.hear, Scripted()
    monkeypatch.setattr(
        Words, "hear", lambda w, h, *a: times.append(h.frame.time) or hear(w, h, *a)
    )
    said = [(20.03, clip(word) / 20)] if word else []
    audio = scene(24, *said, (21.2, clip("lamp") / 20), level=3e-4) + sine(60, 24, 0.01)
    run = perform(audio, setting, backend=backend)
    assert not [time for time in times if 9 < time < 19.5]
    assert run.outcomes == ["empty"]
    assert find(clip("lamp"), without_hum(backend.requests[0]))[1] > 0.8
