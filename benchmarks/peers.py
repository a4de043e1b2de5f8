"""Each engine as a function from an int16 frame to whether it woke, with its own defaults."""

import os

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def voiced(words=("alexa",)):
    from voiced.hearing.wake import WakeDetector

    detector = WakeDetector(words)
    return lambda frame: bool(detector.hear(frame.astype(np.float32) / 32768))


def openwakeword_scores():
    from openwakeword.model import Model

    from voiced.models.store import stock

    model = Model(
        [str(stock("alexa"))],
        inference_framework="onnx",
        melspec_model_path=str(stock("melspectrogram")),
        embedding_model_path=str(stock("embedding")),
    )
    return lambda frame: max(model.predict(frame).values())


def voiced_scores():
    from voiced.hearing.openwakeword import OpenWakeWord
    from voiced.models.store import stock

    scorer = OpenWakeWord({"alexa": stock("alexa")})
    return lambda frame: scorer.push(frame.astype(np.float32) / 32768)["alexa"]
