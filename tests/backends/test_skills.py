import asyncio
from datetime import datetime
from unittest.mock import AsyncMock, Mock

import home_assistant_intents
import pytest

from tests.kitchen import CANNOT_HELP, Kitchen, effect_of, is_right, typed_pipeline, wordings
from tests.stage import virtually
from voiced.backends.pipeline import skills
from voiced.backends.pipeline.skills.language import Intent
from voiced.backends.protocol import FollowUp


async def answers(*requests, language="en"):
    kitchen = Kitchen(typed_pipeline(f"pipeline.language={language}"))
    return [await kitchen.ask(text) for text in requests]


@virtually
async def test_each_wording_has_its_effect():
    backend = typed_pipeline()
    effects = [
        (text, want, await effect_of(text, backend)) for want, text in wordings("tuning.txt")
    ]
    assert [each for each in effects if not is_right(each[2], each[1])] == []


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("set a timer for 1.5 hours", "set 5400"),
        ("Set a 10-minute pizza timer.", "set 600 pizza"),
        ("timer for two and a quarter hours", "set 8100"),
        ("Set a timer for 180 seconds", "set 180"),
        ("Set a timer for 1 hour, 5 minutes and 3 seconds.", "set 3903"),
        ("[Music] I've put the rice on, set a timer for twenty-one minutes", "set 1260"),
        ("Set a timer for five minutes, no, ten minutes", "set 600"),
        ("How do I set an oven timer for 5 minutes?", "other"),
        ("Turn off the lights in five minutes", "other"),
        ("Cancel my dentist appointment", "other"),
        ("Take a minute off the pasta timer", "add -60 pasta"),
        ("Cancel the ten minute timer", "cancel pasta"),
        ("Cancel the pastor timer", "cancel pasta"),
        ("Cancel the pizza timer", "I couldn't find that timer."),
        ("Set a timer for 120 hours", "Sorry, that's more than my timers can do."),
        ("Cancel the pastry timer", "I couldn't find that timer."),
        ("Set a timer for 1 1/2 hours", "set 5400"),
        ("Set a timer for 3/4 of an hour", "set 2700"),
        ("Set a timer for .5 hours", "set 1800"),
        ("Set a timer for a hundred and twenty seconds", "set 120"),
        ("Set a timer for around ten minutes", "set 600"),
        ("Set a timer for 1.25 hours", "other"),
        ("Set a timer for 2 days 3 hours", "other"),
        ("Reset timer for 5 minutes", "other"),
        ("I ordered a pizza. Cancel it.", "other"),
        ("I'm flying to Tokyo. What time is it?", "other"),
        ("The dough is sticky. It's too soft.", "other"),
        ("Tell me about photosynthesis in thirty seconds", "other"),
        ("What is time?", "other"),
        ("Turn it off", "other"),
        ("volume 7", "volume 70"),
        ("volume 7%", "volume 7"),
        ("Turn the volume down by 20 percent", "volume 30"),
        ("set a timer " * 1000, "other"),
    ],
    ids=lambda value: value[:30],
)
@virtually
async def test_wordings_that_are_easily_mistaken(text, effect):
    assert await effect_of(text, typed_pipeline()) == effect


@virtually
async def test_it_asks_for_what_is_left_open():
    kitchen = Kitchen(typed_pipeline())
    assert await kitchen.ask("Set an egg timer") == "For how long?"
    assert kitchen.events[-1] == FollowUp()
    assert await kitchen.ask("Pardon?") == "For how long?"
    assert await kitchen.ask("Six minutes.") == "Egg timer set for 6 minutes."
    assert await kitchen.ask("Six minutes.") == CANNOT_HELP
    await kitchen.ask("Set a timer for an hour and a half")
    which = "Which one: the egg timer, or the 1 hour 30 minute timer?"
    assert await kitchen.ask("Cancel the timer") == which
    assert await kitchen.ask("The egg one") == "Cancelled the egg timer."


@virtually
async def test_a_paused_timer_keeps_its_time():
    kitchen = Kitchen(typed_pipeline())
    for text in "Set a tea timer for 4 minutes", "Pause the timer", "Resume the timer":
        await kitchen.ask(text)
        await asyncio.sleep(60)
    assert await kitchen.ask("How long is left?") == "The tea timer has 2 minutes left."


@virtually
async def test_the_time_and_the_date(monkeypatch):
    monkeypatch.setattr(skills, "local_time", lambda: datetime(2027, 1, 22, 7, 20))
    told = await answers("What time is it?", "Say that again", "What's the date?")
    assert told == ["It's 7:20 AM.", "It's 7:20 AM.", "It's Friday, January 22nd, 2027."]


@virtually
async def test_no_step_ends_in_silence():
    assert (await answers(*["Quieter"] * 12))[-2:] == ["Volume 10 percent."] * 2


@virtually
async def test_another_language():
    asked = "Stelle einen Timer für zwanzig Minuten", "leiser", "Wie bitte?", "What time is it?"
    timer, volume, again, english = await answers(*asked, language="de_DE")
    assert "zwanzig Minuten" in timer
    assert volume == again == "Lautstärke 90 Prozent."
    assert "nicht" in english


@virtually
async def test_timers_of_one_name_are_told_apart_by_their_length():
    asked = (
        "Egg timer, 5 minutes",
        "Egg timer, 9 minutes",
        "Cancel the eggs timer",
        "The 9 minute one",
    )
    *_, which, _, left = await answers(*asked, "How long is left?")
    assert which == "Which one: the 5 minute egg timer, or the 9 minute egg timer?"
    assert left == "The egg timer has 5 minutes left."


@virtually
async def test_french():
    kitchen = Kitchen(typed_pipeline("pipeline.language=fr"))
    assert await kitchen.ask("Combien de temps pour cuire un œuf ?") == await kitchen.ask("qq")
    for span in "d'une demi-heure", "d'une heure", "d'une heure et demie":
        await kitchen.ask(f"Mets un minuteur {span}")
    assert [timer.seconds for timer in kitchen.timers.pending()] == [1800, 3600, 5400]


@pytest.mark.parametrize("code", [*home_assistant_intents.get_languages(), "tlh"])
@virtually
async def test_every_language_can_word_every_answer(code):
    kitchen = Kitchen(typed_pipeline(f"pipeline.language={code}"))
    skill, timer = kitchen.backend._skills, kitchen.timers.start(3700, "tea")
    assert await kitchen.ask("qq 5 zz")
    assert "tea" in skill.timer_ended(timer, 0)
    assert skill.timer_ended(timer, 90) != skill.timer_ended(timer, 0) or code != "de"
    skill._language.stations, kitchen.music = ["Radio 1"], Mock(play=AsyncMock())
    assert skill._language.spoken("Radio 1").startswith("radio ")
    for name in sorted(skills._INTENTS, key=lambda name: ("Cancel" in name, name)):
        slots = {"minutes": 5, "volume_level": 50, "volume_step": "up"}
        intent = Intent(name, slots, {slot: str(value) for slot, value in slots.items()})
        assert isinstance(await skill._act(kitchen, intent, None, None), str)
