"""Frames, capture, playback, tones and files, and the sound card, real and simulated."""
