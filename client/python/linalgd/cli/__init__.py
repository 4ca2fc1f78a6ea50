"""The `linalg` command."""
