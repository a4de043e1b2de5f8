"""List the stock models, or install those that are missing or damaged."""

import argparse

from voiced.cli.context import Context
from voiced.models import catalogue, store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "install"], default="list")


def run(context: Context) -> int:
    manifest = store.manifest()
    if context.args.action == "install":
        for wheel in sorted({s.wheel for name, s in manifest.items() if not store.is_intact(name)}):
            store.fetch(wheel)
        store.build_streaming_embedding()
    for name, source in manifest.items():
        path = store.find(source.filename)
        place = "not installed" if not path else path if store.is_intact(name) else "damaged"
        print(f"{name:15} {'wake word' if source.wake_word else '':10} {source.licence:16} {place}")
    for name, path in sorted(catalogue.stock_micro().items()):
        print(f"{name:15} {'wake word':10} {'Apache-2.0':16} {path}")
    return 0
