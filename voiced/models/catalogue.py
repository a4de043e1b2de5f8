"""Finds the models for each entry of `wake.words`."""

import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from voiced.errors import VoicedError
from voiced.models import store


class Models(NamedTuple):
    """A word has a model for one engine, or for both."""

    open: Path | None = None
    micro: Path | None = None


def stock_words() -> list[str]:
    return sorted(_stock_open() | stock_micro().keys())


def name_of(word: str) -> str:
    """What events call an entry of `wake.words`."""
    return Path(word).stem


def find_models(words: Sequence[str]) -> dict[str, Models]:
    found: dict[str, Models] = {}
    for word in words:
        models = _by_path(Path(word)) if Path(word).is_absolute() else _by_name(word)
        if found.setdefault(name_of(word), models) != models:
            raise VoicedError(f"wake.words: two models are both called {name_of(word)!r}")
    return found


def _by_name(word: str) -> Models:
    if word not in stock_words():
        choices = ", ".join(stock_words())
        raise VoicedError(f"wake.words: {word!r} is neither a model's path nor one of: {choices}")
    return Models(store.stock(word) if word in _stock_open() else None, stock_micro().get(word))


def _by_path(path: Path) -> Models:
    if not os.access(path, os.R_OK):
        raise VoicedError(f"wake.words: {path} is missing or cannot be read")
    if path.suffix.lower() not in (".json", ".tflite"):
        return Models(open=path)
    if not (
        description := path if path.suffix.lower() == ".json" else path.with_suffix(".json")
    ).exists():
        raise VoicedError(
            f"{path} has no {description.name} beside it, as a microWakeWord model must. "
            "For an openWakeWord model, use the .onnx file"
        )
    return Models(micro=description)


def _stock_open() -> set[str]:
    return {name for name, source in store.manifest().items() if source.wake_word}


def stock_micro() -> dict[str, Path]:
    """They come with the engine's package, which need not be imported to list them."""
    package = importlib.util.find_spec("pymicro_wakeword")
    assert package
    assert package.origin
    return {path.stem: path for path in Path(package.origin).parent.glob("models/*.json")}
