"""Listens for a wake word, records the request, hands it to an assistant and plays the reply."""

import argparse
import faulthandler
import os
import sys
import traceback
from functools import partial
from typing import NoReturn

from voiced.cli.context import Context
from voiced.errors import VoicedError
from voiced.service.console import Console
from voiced.service.conversation import Conversation

_FLUSH_DEADLINE = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--foreground", action="store_true", help="run for a person at a terminal, not as a service"
    )


def run(context: Context) -> NoReturn:
    from voiced.events import Ended
    from voiced.hub import Hub
    from voiced.service.repeats import Summariser
    from voiced.service.spool import Spool
    from voiced.service.systemd import Notifier

    _silence_c_libraries()
    log, hub, status = context.log, Hub(), 1
    output = log.output
    log.output = spool = Spool(output)
    if context.args.log_format != "json":  # a program that reads JSON gets every event
        log.output = Summariser(spool)
    notifier = Notifier(hub.status)

    async def main() -> None:
        from voiced.daemon.live import serve

        settings, foreground = context.settings, context.args.foreground
        log.show_text = foreground or settings.log.transcripts
        meter = None
        if isinstance(output, Conversation):
            output.introduce(settings, hub.status)
        if foreground and isinstance(output, Console) and output.live:
            meter = partial(spool.when_idle, output.show)
        await serve(settings, context.read_settings, hub, notifier, foreground, meter)

    with log.following(hub), hub.subscribe(notifier):
        try:
            import uvloop

            # The loop is never closed: that would wait for its threads.
            uvloop.new_event_loop().run_until_complete(main())
            status = 0
        except KeyboardInterrupt:  # a signal before the loop took them over
            hub.emit(Ended())
            status = 0
        except VoicedError as error:
            hub.emit(Ended(error=str(error)))
        except Exception:
            hub.emit(Ended(traceback=traceback.format_exc()))
        finally:
            spool.flush(_FLUSH_DEADLINE)
            os._exit(status)  # sounddevice's exit handler would wait for a PortAudio that has hung


def _silence_c_libraries() -> None:
    """ALSA and PortAudio print to descriptor 2, which would break up the log's lines."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    faulthandler.enable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
