"""Files that users and other tools write."""
