"""Runs an agent on a suite's tasks, each trial in a clean copy."""
