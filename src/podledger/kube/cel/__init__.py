"""Kubernetes' dialect of CEL, on the CEL project's own runtime (cel-expr-python).

That runtime knows neither Kubernetes' libraries nor its object literals. `library` adds the first, `syntax` rewrites
the second into maps, and `expression` compiles and evaluates the expressions of an admission policy.
"""
