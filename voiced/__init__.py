"""A voice daemon for a Raspberry Pi with a USB speakerphone."""

import os

__version__ = "0.1.0"

# Both libraries read these once, on import, so they are set before any module can import them.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle workers spin
