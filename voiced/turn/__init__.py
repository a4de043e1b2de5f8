"""The state machine, and what it waits on."""
