"""Parses the command line, and imports only the command that it names."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from voiced import __version__

_COMMANDS = "ctl doctor calibrate learn devices config models replay detect eval".split()  # noqa: SIM905


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see `{self.prog} --help`)\n")


def parse(words: Sequence[str]) -> argparse.Namespace:
    # Parsed apart, so that they work on either side of the command's name.
    common, rest = _common_options().parse_known_args(words)
    return _parser(rest).parse_args(rest, common)


def _common_options(default: object = None) -> _Parser:
    parser = _Parser(prog="voiced", add_help=False, allow_abbrev=False, argument_default=default)
    group = parser.add_argument_group("options of every command")
    group.add_argument("--config", type=Path, metavar="FILE", help="read only this settings file")
    group.add_argument(
        "--set", action="append", metavar="KEY=VALUE", help="override a setting with a TOML value"
    )
    group.add_argument(
        "--log-format", choices=["auto", "conversation", "console", "json", "journal"]
    )
    return parser


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    for_help = [_common_options(default=argparse.SUPPRESS)]
    parser = _Parser(prog="voiced", parents=for_help, allow_abbrev=False)
    names = [name for name in words[:1] if name in _COMMANDS]
    if not names:
        run = import_module("voiced.cli.run")
        parser.description = run.__doc__
        parser.add_argument("--version", action="version", version=f"voiced {__version__}")
        run.add_arguments(parser)
        parser.set_defaults(run=run.run)
    commands = parser.add_subparsers(title="commands", metavar="[COMMAND]")
    for name in names or _COMMANDS:
        module = import_module(f"voiced.cli.{name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, parents=for_help,
            allow_abbrev=False,
        )  # fmt: skip
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
