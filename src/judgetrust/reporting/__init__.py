"""Words, tables and charts, written once for the terminal, reports and the app."""
