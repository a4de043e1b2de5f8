"""Owns what can change while voiced runs: mute, volume, how it listens, and the room profile."""

import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, get_args

from msgspec.structs import replace

from voiced.audio.devices import without_card_number
from voiced.daemon.memory import STATE_FILE, Choice, Memory, Remembered
from voiced.errors import VoicedError
from voiced.events import (
    MuteChanged,
    Problem,
    ProfileChanged,
    SettingChosen,
    Trouble,
    VolumeChanged,
    WordsChanged,
)
from voiced.hub import Hub
from voiced.models.catalogue import choices, name_of
from voiced.settings import profiles
from voiced.settings.schema import DULLEST, KEENEST, Mode, Settings


class Preferences:
    """A change is in force at once, or refused. Awaiting its result waits until it is saved."""

    def __init__(
        self,
        settings: Settings,
        folder: Path | None,
        hub: Hub,
        put_in_force: Callable[[Settings], None],
    ) -> None:
        """`put_in_force` is given each change of `settings`, and may refuse it."""
        self.settings = self._own = settings
        self.word_folder = folder and folder / "wake_words"
        self._hub, self._put_in_force = hub, put_in_force
        self._memory = Memory(folder and folder / STATE_FILE, hub.emit)
        self._profile = profiles.in_force(settings.profile)
        hub.emit(WordsChanged(tuple(map(name_of, settings.wake.words)), chosen=False))

    @property
    def typed_word(self) -> str:
        return self._memory.values.typed_word

    def known_words(self) -> dict[str, str]:
        own = self._own.wake.words
        fetched = sorted(map(str, self.word_folder.glob("*.json"))) if self.word_folder else ()
        return {name_of(word): word for word in (*fetched, *choices(own), *own)}

    def restore(self) -> None:
        """Make all that is remembered true."""
        wanted = self._memory.values
        self._report(wanted)
        try:
            if (chosen := self._chosen(wanted)) != self.settings:
                self._use(chosen)
        except VoicedError as error:
            self._hub.emit(Problem(Trouble.WAKE_WORDS_IGNORED, str(error)))
            self._memory.values = Remembered(muted=wanted.muted, volume=wanted.volume)

    def change(self, **changes: Any) -> Awaitable[None]:
        """Of mute or volume."""
        self._memory.values = replace(self._memory.values, **changes)
        self._report(self._memory.values)
        return self._memory.save()

    def choose_words(self, names: Sequence[str]) -> Awaitable[None]:
        known = self.known_words()
        words = tuple(known[name] for name in names if name in known)
        return self._choose(words=words, instead_of=self._own.wake.words)

    def type_word(self, text: str) -> Awaitable[None]:
        """One more, beside those that are chosen. An empty one takes it away."""
        if not re.fullmatch(r"[\w '\u2019,-]*", text := " ".join(text.split())):
            raise VoicedError("a typed wake word has only letters, spaces and apostrophes")
        return self._choose(typed_word=text)

    def set_sensitivity(self, name: str, value: float) -> Awaitable[None]:
        if not DULLEST <= value <= KEENEST:
            raise VoicedError(f"a sensitivity is from {DULLEST} to {KEENEST}")
        choice = Choice(value, self._own.wake.sensitivity.get(name))
        saved = self._choose(sensitivity=self._memory.values.sensitivity | {name: choice})
        self._hub.emit(SettingChosen(f"wake.sensitivity.{name}", value))
        return saved

    def set_barge_in(self, mode: str) -> Awaitable[None]:
        if mode not in get_args(Mode):
            raise VoicedError(f"barge_in.mode must be one of: {', '.join(get_args(Mode))}")
        saved = self._choose(barge_in=Choice(mode, self._own.barge_in.mode))
        self._hub.emit(SettingChosen("barge_in.mode", mode))
        return saved

    def adopt(self, new: Settings) -> None:
        """Take up the settings that a new profile leads to. Any other edit waits for a restart."""
        self._own = replace(self._own, profile=new.profile, audio=new.audio, barge_in=new.barge_in)
        self._use(self._chosen(self._memory.values))
        self._hub.emit(ProfileChanged(new.profile, self.settings.barge_in.mode))

    def check_profile(self, device: str) -> None:
        if self._profile and self._profile.device != without_card_number(device):
            cause = f"the room profile was made with {self._profile.device}"
            self._hub.emit(Problem(Trouble.PROFILE_MISMATCH, cause, "run `voiced calibrate`"))

    def _report(self, wanted: Remembered) -> None:
        if wanted.muted != self._hub.status.muted:
            self._hub.emit(MuteChanged(wanted.muted))
        if wanted.volume != self._hub.status.volume:
            self._hub.emit(VolumeChanged(wanted.volume))

    def _choose(self, **changes: Any) -> Awaitable[None]:
        earlier = self._memory.values
        self._memory.values = replace(earlier, **changes)
        try:
            self._use(self._chosen(self._memory.values))
        except VoicedError:
            self._memory.values = earlier
            raise
        return self._memory.save()

    def _chosen(self, wanted: Remembered) -> Settings:
        """Only Home Assistant can make a choice, so only with it can one be undone."""
        own, wake, barge_in = self._own, self._own.wake, self._own.barge_in
        if own.backend.kind != "homeassistant":
            return own
        words = wanted.words if wanted.instead_of == wake.words else wake.words
        if wanted.typed_word and wanted.typed_word not in map(name_of, words):
            words += (wanted.typed_word,)
        sensitivity = wake.sensitivity | {
            name: choice.value
            for name, choice in wanted.sensitivity.items()
            if choice.instead_of == wake.sensitivity.get(name)
        }
        if wanted.barge_in and wanted.barge_in.instead_of == barge_in.mode:
            barge_in = replace(barge_in, mode=wanted.barge_in.value)
        wake = replace(wake, words=words, sensitivity=sensitivity)
        return replace(own, wake=wake, barge_in=barge_in)

    def _use(self, settings: Settings) -> None:
        self._put_in_force(settings)
        earlier, self.settings = self.settings, settings
        if settings.wake.words != earlier.wake.words:
            self._hub.emit(WordsChanged(tuple(map(name_of, settings.wake.words)), chosen=True))
