"""The app's pages, one to a file."""
