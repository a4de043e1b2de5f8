"""Piper saying thirty things that sound like "alexa", ten times each."""

import urllib.request
from itertools import product
from pathlib import Path

import numpy as np
import soxr

from voiced.audio.frames import RATE

WORDS = """Alexander, election, a lecture, Alex, Alexandra, electric, a Lexus, relax a bit,
a lesson, Alaska, elixir, Melissa, Alicia, a letter, collects a, reflects a, Alex said, a legacy,
dyslexia, select a, flexible, Texas, unless a, Vanessa, a complex one, Electra, I like some,
the next one, all extra, Rebecca"""
SENTENCES = ["{}.", "{}?", "I think it was {} again.", "{} is what they said.", "Tell me about {}."]
VOICES = "https://huggingface.co/rhasspy/piper-voices/resolve/main/en/en_US"


def load_voice(name):
    from piper import PiperVoice

    model = Path(f"build/en_US-{name}-medium.onnx")
    for path in (model.with_suffix(".onnx.json"), model):
        if not path.exists():
            urllib.request.urlretrieve(f"{VOICES}/{name}/medium/{path.name}", path)
    return PiperVoice.load(model)


def speak():
    rng, parts = np.random.default_rng(0), []
    voices = [load_voice("john"), load_voice("ljspeech")]
    for word, sentence, voice in product(WORDS.split(","), SENTENCES, voices):
        chunks = voice.synthesize(sentence.format(word.strip()))
        audio = np.concatenate([chunk.audio_float_array for chunk in chunks])
        audio = soxr.resample(audio, voice.config.sample_rate * rng.uniform(0.92, 1.1), RATE)
        parts.append(np.pad(audio * rng.uniform(0.1, 0.6), (RATE + rng.integers(1280), RATE // 2)))
    audio = np.concatenate(parts)
    return audio + rng.normal(0, 1e-4, len(audio))
