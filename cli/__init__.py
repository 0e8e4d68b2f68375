"""The `modstream` command."""
