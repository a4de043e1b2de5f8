"""List the sound devices, and mark those that voiced would use."""

import argparse

from voiced.cli.context import Context


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(context: Context) -> int:
    from voiced.audio.card import NoDevice
    from voiced.audio.devices import choose_microphone, choose_speaker
    from voiced.audio.portaudio import scan

    devices, audio = scan(), context.settings.audio
    microphone = speaker = remark = None
    try:
        microphone = choose_microphone(devices, audio, allow_default=True)
        speaker = choose_speaker(devices, audio, microphone)
        if not (microphone.usb or audio.device):
            remark = "No USB microphone: only --foreground would use this one."
    except NoDevice as error:
        remark = f"voiced would use none: {error.wanted}."
    print(" IN OUT   RATE  NAME")
    for device in devices:
        roles = ["microphone"] * (device == microphone) + ["speaker"] * (device == speaker)
        mark = f"  <- {' and '.join(roles)}" if roles else ""
        print(f"{device.inputs:3} {device.outputs:3} {device.rate:6}  {device.name}{mark}")
    if remark:
        print(remark)
    return 0
