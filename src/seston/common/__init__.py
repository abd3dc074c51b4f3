"""Errors, files, tables and progress: what every other layer needs."""
