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
    print(f"{'NAME':15} {'ROLE':20} {'LICENCE':16} FILE")
    for name, source in manifest.items():
        path = store.find(source.filename)
        place = "not installed" if not path else path if store.is_intact(name) else "damaged"
        role = "openWakeWord word" if source.wake_word else "shared"
        print(f"{name:15} {role:20} {source.licence:16} {place}")
    for name, path in sorted(catalogue.stock_micro().items()):
        print(f"{name:15} {'microWakeWord word':20} {'Apache-2.0':16} {path}")
    return 0
