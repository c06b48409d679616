"""The only code that reads the user's files, runs helm or kubectl, or contacts a cluster."""
