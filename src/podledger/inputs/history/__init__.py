"""Usage history from a Prometheus-compatible server, or from a file that `--save` wrote.

`servers` carries a request, `client` splits and retries queries, and `reading` says what is asked.
"""
