"""The command line: each command parses its options, calls the Workspace and prints."""
