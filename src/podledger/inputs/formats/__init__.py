"""Turns bytes and text into plain data: YAML and JSON as kubectl reads them, and the tables that it prints."""
