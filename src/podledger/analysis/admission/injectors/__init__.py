"""Webhooks that add or resize containers. `catalogue` names them, and each model is imported when needed."""
