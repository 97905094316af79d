"""What runs inside the workers.

A tool's module has VERSION and `prepare(case, **settings)`. That returns the call to time, which returns a dict with
at least `support`.
"""
