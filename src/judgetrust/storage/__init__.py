"""The workspace's own files."""
