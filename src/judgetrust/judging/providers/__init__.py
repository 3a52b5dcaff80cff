"""The model APIs. Importing a provider's module loads its SDK."""
