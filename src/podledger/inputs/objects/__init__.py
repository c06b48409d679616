"""Turns plain data into typed Kubernetes objects. `collector` takes each document, and `kinds` says what reads it."""
