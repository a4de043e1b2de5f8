"""The command line. Each command is a module that imports what is heavy only when it runs."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from types import SimpleNamespace

from voiced.cli.context import Context
from voiced.errors import Misuse, VoicedError


def main(argv: Sequence[str] | None = None) -> int:
    context = _context(sys.argv[1:] if argv is None else list(argv))
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        status: int = context.args.run(context)
        sys.stdout.flush()
    except VoicedError as error:
        context.log.error(error)
        return 2 if isinstance(error, Misuse) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # `| head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return status


def _context(words: list[str]) -> Context:
    """Scripts and buttons wait for `ctl`, and argparse and the log would double its time."""
    plain = [word for word in words if word != "--json"]
    if words[:1] == ["ctl"] and not any(word.startswith(("--", "-h")) for word in plain):
        from voiced.cli.ctl import run

        gc.freeze()  # or the exit would sweep all that was imported
        return Context(
            SimpleNamespace(run=run, words=plain[1:], json=plain != words, log_format=None)
        )
    from voiced.cli.parser import parse

    context = Context(SimpleNamespace(**vars(parse(words))))
    context.open_log()
    return context
