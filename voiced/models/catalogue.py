"""Finds the models for each entry of `wake.words`."""

import difflib
import importlib.util
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from voiced.errors import VoicedError
from voiced.models import learnt, store
from voiced.models.spelling import LONGEST, is_spellable, letters, objection

# How the recogniser, which has not met these names, may write them.
_STOCK_SPELLINGS = {
    "alexa": ("alexa",),
    "hey_jarvis": ("heyjarvis", "jarvis"),
    "hey_mycroft": ("heymycroft", "mycroft", "microft", "macroft", "mycraft", "minecraft"),
    "hey_rhasspy": ("heyrhasspy", "raspy", "raspi", "rasby", "respy"),
    "okay_nabu": ("okaynabu", "nabu", "naboo", "nabo", "nobu"),
}


class Models(NamedTuple):
    """A word has a model for one engine, or for both. A typed word has only its spellings."""

    open: Path | None = None
    micro: Path | None = None
    spellings: tuple[str, ...] = ()


class _Kind(msgspec.Struct):
    """Of the JSON that describes a model for linux-voice-assistant."""

    type: str = ""
    model: str = ""


def stock_words() -> list[str]:
    return sorted(_stock_open() | stock_micro().keys())


def name_of(word: str) -> str:
    """What events call an entry of `wake.words`."""
    return Path(word).stem if Path(word).is_absolute() else word


def is_typed(word: str) -> bool:
    return not Path(word).is_absolute() and word not in stock_words()


def find_models(words: Sequence[str]) -> dict[str, Models]:
    found: dict[str, Models] = {}
    for word in words:
        models = _by_path(Path(word)) if Path(word).is_absolute() else _by_name(word)
        if found.setdefault(name_of(word), models) != models:
            raise VoicedError(f"wake.words: two models are both called {name_of(word)!r}")
    return found


def _by_name(word: str) -> Models:
    if is_typed(word):
        return Models(spellings=_spellings(word))
    first = store.stock(word) if word in _stock_open() else None
    return Models(first, stock_micro().get(word), _STOCK_SPELLINGS.get(word, ()))


def _spellings(word: str) -> tuple[str, ...]:
    stock = stock_words()
    is_one_small_word = word.isalpha() and word.islower() and word not in map(letters, stock)
    near = difflib.get_close_matches(word, stock, n=1, cutoff=0.8)
    if "_" in word or (is_one_small_word and near):
        raise VoicedError(
            f"wake.words: {word!r} is neither a model's path nor one of: {', '.join(stock)}. "
            + "".join(f"Did you mean {name}? " for name in near)
            + f"If you mean a word of your own, write {word.replace('_', ' ').capitalize()!r}"
        )
    taught = learnt.spellings(word) if len(letters(word)) <= LONGEST else ()
    if reason := objection(word, may_be_foreign=bool(taught)):
        raise VoicedError(f"wake.words: {word!r} {reason}")
    return (letters(word), *taught) if is_spellable(word) else taught


def _by_path(path: Path) -> Models:
    if not os.access(path, os.R_OK):
        raise VoicedError(f"wake.words: {path} is missing or cannot be read")
    description = path.with_suffix(".json") if path.suffix.lower() == ".tflite" else path
    if description.suffix.lower() != ".json" or not description.exists():
        return Models(open=path)
    with suppress(OSError, ValueError, msgspec.DecodeError):  # which opening it will report
        kind = msgspec.json.decode(description.read_text("utf-8-sig"), type=_Kind)
        if kind.type.lower() == "openwakeword":
            named = description.parent / (kind.model or f"{path.stem}.tflite")
            return Models(open=named if path == description else path)
    return Models(micro=description)


def needed(words: Sequence[str]) -> set[str]:
    """The stock models to install. Typed words need none that forbids commercial use."""
    is_free = all(map(is_typed, words))
    return {n for n, s in store.manifest().items() if not (is_free and "-NC" in s.licence)}


def choices(own: Sequence[str]) -> list[str]:
    """The stock words that can be switched to, with what is installed for `own`."""
    return [w for w in stock_words() if w in needed(own) or w not in _stock_open()]


def _stock_open() -> set[str]:
    return {name for name, source in store.manifest().items() if source.wake_word}


def stock_micro() -> dict[str, Path]:
    """They come with the engine's package, which need not be imported to list them."""
    package = importlib.util.find_spec("pymicro_wakeword")
    assert package
    assert package.origin
    return {path.stem: path for path in Path(package.origin).parent.glob("models/*.json")}
