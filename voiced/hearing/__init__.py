"""What voiced makes of sound. Everything here is synchronous, with no clock and no I/O."""
