"""What podledger asks of the machine: programs, HTTP requests, and folders to write in."""
