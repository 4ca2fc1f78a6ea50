"""What the flags say about how a file is to be read."""

import math
from dataclasses import dataclass

from ..arrays import Shape
from ..problems import BadInput


@dataclass(frozen=True)
class Options:
    """The fields are the flags of the same names. None stands for one that was not given."""

    max_dense: int = 2048
    max_unpacked: int = 256
    batch_axis: str | None = None
    decimal_comma: bool | None = None
    thousands_comma: bool = False
    empty: str | None = None
    no_header: bool = False
    index: bool | None = None
    skip_rows: int = 0
    encoding: str = "utf-8"
    flags_for: str | None = None

    def of_file(self, argument: str) -> "Options":
        if self.flags_for in (None, argument):
            return self
        return Options(self.max_dense, self.max_unpacked, self.batch_axis)

    def check_dense(self, shape: Shape, element_bytes: int) -> None:
        if (mib := math.prod(shape) * element_bytes / 2**20) > self.max_dense:
            raise BadInput(
                f"a dense matrix of shape {shape} takes {math.ceil(mib):,} MiB, and --max-dense allows "
                f"{self.max_dense:,}; `solve --method cg` and `bicgstab` keep a sparse A sparse"
            )

    def check_unpacked(self, size: int) -> None:
        if size > self.max_unpacked << 20:
            raise BadInput(f"it unpacks to more than the {self.max_unpacked:,} MiB that --max-unpacked allows")
