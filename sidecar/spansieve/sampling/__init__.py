"""Deciding which traces to keep. No I/O, and the time is passed in."""
