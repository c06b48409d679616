"""Kueue in words: its own messages, ours, and its parts of the reports of `fit`, `check` and `quota`."""
