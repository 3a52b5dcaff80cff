"""The things that judgetrust stores and passes around."""
