"""Labelled sets: labels, copies and splits."""
