"""The report of `rightsize`: `report` ties together its `data` for programs, `sections`, `details` and `patches`."""
