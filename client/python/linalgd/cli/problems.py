"""What can be wrong with the command's input."""


class BadInput(Exception):
    """Its text names the cause, and the remedy if there is one."""
