"""What each command does. `cli` imports these only when it runs one, to keep `--help` quick."""
