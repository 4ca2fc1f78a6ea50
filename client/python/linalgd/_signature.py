"""Checks operands' shapes against an operation's, which are written much as for NumPy's generalized ufuncs."""

from collections.abc import Iterable

from ._errors import ArgumentError, MatrixShapeError
from ._geometry import Shape


def broadcast(shapes: Iterable[Shape]) -> Shape | None:
    joint: Shape = ()
    for shape in shapes:
        if shape == joint:
            continue
        rank = max(len(shape), len(joint))
        pairs = list(zip((1,) * (rank - len(shape)) + shape, (1,) * (rank - len(joint)) + joint, strict=True))
        if any(one != other and 1 not in (one, other) for one, other in pairs):
            return None
        joint = tuple(other if one == 1 else one for one, other in pairs)
    return joint


def bind(operation: str, operands: dict[str, tuple[Shape, str]], hint: str = "") -> tuple[Shape, dict[str, int]]:
    """Takes each operand's shape, and a letter for each of its last axes. Gives the batch and each letter's size."""

    def mismatch(rule: str, *, of_square: bool = False) -> ArgumentError:
        kind = MatrixShapeError if of_square or operation == "lstsq" else ArgumentError  # As in NumPy.
        return kind(f"{operation}: {rule}{hint}", "SHAPE_MISMATCH")

    sizes: dict[str, int] = {}
    setters: dict[str, str] = {}
    batches = {}
    for name, (shape, letters) in operands.items():
        if len(shape) < len(letters):
            raise mismatch(
                f"{name} must have at least {len(letters)} axes, but its shape is {shape}", of_square=letters == "nn"
            )
        batches[name] = shape[: len(shape) - len(letters)]
        for axis, letter in enumerate(letters, -len(letters)):
            setter = setters.setdefault(letter, name)
            if sizes.setdefault(letter, shape[axis]) == shape[axis]:
                continue
            if setter == name:
                raise mismatch(f"{name} must be square in its last two axes, but its shape is {shape}", of_square=True)
            parts = "entries" if len(letters) == 1 else ("rows", "columns")[axis]
            raise mismatch(
                f"{name} of shape {shape} needs {sizes[letter]} {parts} to match {setter} of shape "
                f"{operands[setter][0]}, but has {shape[axis]}"
            )
    batch = broadcast(batches.values())
    if batch is None:
        listed = " and ".join(f"{name} of shape {shape}" for name, (shape, _) in operands.items())
        raise mismatch(f"the leading axes of {listed} do not broadcast")
    return batch, sizes
