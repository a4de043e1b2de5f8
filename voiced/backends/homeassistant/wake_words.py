"""The wake words that Home Assistant can choose from: voiced's own, and models that it offers."""

import asyncio
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import aiohttp
from aioesphomeapi import api_pb2 as api

from voiced.backends.protocol import Preferences
from voiced.errors import VoicedError
from voiced.files import write_atomically
from voiced.models.catalogue import name_of

_LARGEST_MODEL, _LARGEST_DESCRIPTION = 32 << 20, 1 << 16
_TIMEOUT = aiohttp.ClientTimeout(total=60, sock_connect=5)


class WakeWords:
    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences
        self._offers: dict[str, Any] = {}
        self._wanted: Sequence[str] | None = None  # while they are being fetched
        self._one_at_a_time = asyncio.Lock()

    def note_offers(self, offers: Iterable[Any]) -> None:
        """One cannot take the place of a word of the owner's, or name a path."""
        known, folder = self._preferences.known_words(), self._preferences.word_folder
        for offer in offers:
            is_free = offer.id not in known or Path(known[offer.id]).parent == folder
            if is_free and re.fullmatch(r"\w[\w. -]{0,99}", offer.id):
                self._offers[offer.id] = offer

    def phrases(self) -> dict[str, str]:
        """As other satellites spell them: Home Assistant picks one room by comparing these."""
        own = (word for word in self._preferences.known_words() if word not in self._offers)
        phrases: dict[str, str] = {}
        for word in *own, *self._offers:
            phrase = self._offers[word].wake_word if word in self._offers else _spelt(word)
            phrases[word] = f"{phrase} ({word})" if phrase in phrases.values() else phrase
        return phrases

    def phrase_of(self, word: str | None) -> str:
        return self.phrases().get(word or "") or _spelt(word or "")

    def configuration(self) -> Any:
        phrases = self.phrases()
        in_force = map(name_of, self._preferences.settings.wake.words)
        active = in_force if self._wanted is None else self._wanted
        return api.VoiceAssistantConfigurationResponse(
            available_wake_words=[
                api.VoiceAssistantWakeWord(id=word, wake_word=phrases[word]) for word in phrases
            ],
            active_wake_words=[word for word in active if word in phrases],
            max_active_wake_words=2,  # Home Assistant has two selectors
        )

    async def choose(self, names: Sequence[str]) -> None:
        async with self._one_at_a_time:
            self._wanted = names
            try:
                for name in self._offers.keys() & names:
                    await self._fetch(self._offers[name])
                saved = self._preferences.choose_words(names)
            finally:
                self._wanted = None
        await saved

    async def settled(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), self._one_at_a_time:
                pass

    async def _fetch(self, offer: Any) -> None:
        """The hash came over the encrypted link, and the files do not."""
        if not (folder := self._preferences.word_folder):
            raise VoicedError("a replay keeps no wake word")
        model, description = (folder / f"{offer.id}.{kind}" for kind in ("tflite", "json"))
        if description.exists() and model.exists() and _is_as_offered(model.read_bytes(), offer):
            return
        try:
            if offer.model_size > _LARGEST_MODEL:
                raise ValueError(f"it is over {_LARGEST_MODEL >> 20} MB")
            weights = await _download(re.sub(r"\.json$", ".tflite", offer.url), offer.model_size)
            if not _is_as_offered(weights, offer):
                raise ValueError("it has the wrong SHA-256")
            described = json.loads(await _download(offer.url, _LARGEST_DESCRIPTION))
            text = json.dumps({**described, "model": model.name})  # it must name no other file
            for path, data in (model, weights), (description, text.encode()):
                await asyncio.to_thread(write_atomically, path, data)
        except (aiohttp.ClientError, OSError, ValueError, TypeError) as error:
            cause = str(error) or "it took too long"
            raise VoicedError(f"cannot fetch the wake word {offer.id}: {cause}") from None


def _spelt(word: str) -> str:
    return word.replace("_", " ").title()


def _is_as_offered(weights: bytes, offer: Any) -> bool:
    return bool(hashlib.sha256(weights).hexdigest() == offer.model_hash.lower())


async def _download(url: str, most: int) -> bytes:
    async with (
        aiohttp.ClientSession(timeout=_TIMEOUT) as session,
        session.get(url, allow_redirects=False) as response,
    ):
        if response.status != 200:
            raise ValueError(f"{response.url.host} answered HTTP {response.status}")
        try:
            await response.content.readexactly(most + 1)
        except asyncio.IncompleteReadError as all_of_it:
            return all_of_it.partial
        raise ValueError("it is larger than it should be")
