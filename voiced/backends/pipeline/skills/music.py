"""Plays the stations that the settings name, pauses, and carries on."""

import re
from difflib import SequenceMatcher

from voiced.backends.pipeline.skills.language import Intent, Language
from voiced.backends.protocol import Host, NotPlayed
from voiced.errors import VoicedError
from voiced.events import Player
from voiced.models.spelling import letters

PLAYER_INTENTS = {"HassMediaPause", "HassMediaUnpause", "StopMusic"}
INTENTS = {"HassMediaSearchAndPlay", *PLAYER_INTENTS}
_ALIKE = 0.8


async def act(host: Host, intent: Intent, language: Language) -> str | None:
    """None if it cannot have meant that. Pausing and carrying on speak for themselves."""
    has_music = host.hub.status.music.state is not Player.IDLE
    wanted = intent.slots.get("search_query")
    if has_music and not wanted:
        if intent.name == "StopMusic":
            host.music.stop()
        else:
            host.music.pause(intent.name == "HassMediaPause")
        return ""
    if intent.name in PLAYER_INTENTS:
        return None if intent.is_vague else language.apology("no_music")
    stations = language.stations
    if not (station := _meant(wanted, language) if wanted else next(iter(stations), None)):
        return None
    try:
        await host.music.play(host.music.find(station))
    except VoicedError as error:
        reason = error.reason if isinstance(error, NotPlayed) else error.cause
        return language.apology("not_played", station=station, reason=reason)
    return (
        language.answer(intent.name, **intent.words, station=station, media={"title": station})
        or ""
    )


def _meant(said: str, language: Language) -> str | None:
    """A name may be misheard or cut short, but Radio 4 is never Radio 5."""

    def numbers(text: str) -> set[str]:
        return set(language.sounded(" ".join(re.findall(r"\d+", text))))

    words, likeness = language.sounded(said), {}
    for station in language.stations:
        name = language.sounded(station)
        if set(words) <= set(name):
            likeness[station] = _ALIKE + (words == name)
        elif numbers(station) <= set(words) and numbers(said) <= set(name):
            ours, theirs = (letters("".join(each)) for each in (words, name))
            likeness[station] = SequenceMatcher(None, ours, theirs).ratio()
    best = max(likeness, key=lambda station: likeness[station], default=None)
    return best if best and words and likeness[best] >= _ALIKE else None
