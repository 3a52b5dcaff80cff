"""What the commands, the app and the plug-ins call."""
