"""How the daemon meets its owner: logs, systemd and the control socket."""
