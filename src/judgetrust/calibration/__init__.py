"""Compares verdicts with labels: sample, trust, audit, drift and revision."""
