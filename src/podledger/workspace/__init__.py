"""The one way in, for the command line and the library alike.

A front end says what the user asked for as `Options`. `resolve` lays those over podledger.toml. A `Workspace` reads the
subject and the state that the result names, and makes one Scenario for each environment. No other code makes one from
the user's input, so every question sees the same cluster.
"""
