"""`forget`: finding a person or a trace in every local copy, and erasing it from the disk."""
