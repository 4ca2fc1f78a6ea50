"""Reads the command's operands. Each format's library is imported only for a file that needs it."""
