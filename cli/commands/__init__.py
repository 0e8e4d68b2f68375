"""One module a command. Each imports what is slow inside the command, so `--help` is quick."""
