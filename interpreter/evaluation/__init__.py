"""Runs the core with one value at a time. The roller adds dice to it; odds use it where none fall."""
