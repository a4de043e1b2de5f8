"""Starts Home Assistant with nothing that would reach for the internet: `launch.py CONFIG`."""

import sys

from homeassistant import bootstrap
from homeassistant.__main__ import main
from homeassistant.components import network, zeroconf


async def loopback(*args, **named):
    return "127.0.0.1"


bootstrap.DEFAULT_INTEGRATIONS = {"network", "logger"}
bootstrap.CRITICAL_INTEGRATIONS = bootstrap.DEFAULT_INTEGRATIONS_RECOVERY_MODE = set()
network.async_get_source_ip = loopback
zeroconf._async_get_zc_args = lambda hass: {"interfaces": ["127.0.0.1"]}

sys.argv = ["hass", "--skip-pip", "--config", sys.argv[1]]
sys.exit(main())
