"""Prints what the integrations under test, and all that they import, require."""

import json
from pathlib import Path

import homeassistant

WANTED = """esphome wyoming llama_cpp assist_satellite onboarding config api websocket_api person
input_boolean zeroconf hassio recorder camera stream media_player infrared radio_frequency backup
analytics"""

components = Path(homeassistant.__file__).parent / "components"
pending, seen, requirements = WANTED.split(), set(), set()
while pending:
    if (name := pending.pop()) not in seen:
        seen.add(name)
        manifest = json.loads((components / name / "manifest.json").read_text())
        requirements.update(manifest.get("requirements", []))
        pending += manifest.get("dependencies", []) + manifest.get("after_dependencies", [])
print(*sorted(requirements), sep="\n")
