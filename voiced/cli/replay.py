"""Run the whole daemon with a recording as its microphone."""

import argparse
import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, cast, get_args

from voiced.cli.context import Context, number, progress_bar
from voiced.errors import VoicedError
from voiced.service.conversation import Conversation

if TYPE_CHECKING:
    from voiced.audio.frames import Samples
    from voiced.sim.card import Fault


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add("--out", type=Path, metavar="FILE", help="save what the speaker played, on FILE's timeline")
    add("--plot", type=Path, metavar="FILE", help="draw sound, score and states on one timeline")
    add = parser.add_argument_group("the simulated sound card").add_argument
    add("--echo-db", type=number(-100, 30), metavar="DB", help="gain from speaker to microphone")
    add("--latency", type=number(0.005, 0.5), default=0.06, metavar="S", help="of the output")
    add("--drift-ppm", type=number(-1000, 1000), default=0, metavar="PPM", help="of its clock")
    add(
        "--fault", type=_fault, action="append", default=[], metavar="KIND@START+SECONDS",
        help="burst, overflow, stall, stuck_speaker or unplug, such as stall@3+0.5",
    )  # fmt: skip


def run(context: Context) -> int:
    from voiced.audio.files import AudioFile, writing
    from voiced.audio.frames import RATE
    from voiced.hub import Hub
    from voiced.sim.acoustics import Acoustics
    from voiced.sim.card import SimulatedCard
    from voiced.sim.replay import replay
    from voiced.tools.plots import Timeline

    args, hub = context.args, Hub()
    file = AudioFile(args.file, context.settings.audio.channel)
    for path in filter(None, (args.out, args.plot)):
        if path.exists() and path.samefile(args.file):
            raise VoicedError(f"{path} is the recording itself: choose another name")
    if isinstance(context.log.output, Conversation):
        context.log.output.introduce(context.settings, hub.status, recording=args.file.name)
    rate = max(file.rate, RATE)
    plot = Timeline(args.plot, rate) if args.plot else None

    with ExitStack() as stack:
        write = stack.enter_context(writing(args.out, rate)) if args.out else None
        bar = stack.enter_context(progress_bar(file.seconds))
        stack.enter_context(hub.subscribe(lambda event: bar.clear()))
        stack.enter_context(context.log.following(hub))

        def on_air(heard: "Samples", played: "Samples") -> None:
            bar.update(min(len(heard) / rate, file.seconds - bar.n))
            if write:
                write(played)
            if plot:
                plot.add_sound(heard, played)

        acoustics = Acoustics(args.latency, args.echo_db, drift_ppm=args.drift_ppm)
        card = SimulatedCard(file.blocks(rate), rate, acoustics, args.fault, on_air=on_air)
        replay(context.settings, card, hub, beside=plot.follow if plot else None)
    if plot:
        plot.save()
    return 0


def _fault(text: str) -> "Fault":
    from voiced.sim.card import Fault, FaultKind

    kinds = get_args(FaultKind)
    parts = re.fullmatch(rf"({'|'.join(kinds)})@(\d*\.?\d+)\+(\d*\.?\d+)", text)
    if not parts:
        raise argparse.ArgumentTypeError(f"{text!r} is not like stall@3+0.5 ({', '.join(kinds)})")
    return Fault(cast("FaultKind", parts[1]), float(parts[2]), float(parts[3]))
