"""One function for each question. It takes what was read and returns the report, for the CLI and the library alike."""
