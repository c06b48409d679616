"""Changes values in the user's own files, and leaves every other character as it is."""
