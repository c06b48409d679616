"""Webhooks that add or resize containers. `catalogue` names them, and each has a module that is imported when needed."""
