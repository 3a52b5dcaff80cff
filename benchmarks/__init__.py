"""Measurements against targets. Run one with `python -m benchmarks.NAME`."""
