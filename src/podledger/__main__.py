"""`python -m podledger`."""

from podledger.cli.start import run

run()
