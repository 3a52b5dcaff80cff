"""Plug-ins that bring a calibrated judge into other eval tools."""
