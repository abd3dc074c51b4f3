"""The public functions, a file per command."""
