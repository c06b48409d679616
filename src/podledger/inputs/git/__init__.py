"""Reads the repository as it was at a revision, and finds which of its files a piece of input came from."""
