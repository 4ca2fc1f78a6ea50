"""The bar that `progress=True` shows."""

import math
import threading

from ._geometry import Box, Shape


class Progress:
    def __init__(self, batch: Shape, unit: str, *, shown: bool) -> None:
        self._bar = None
        self._lock = threading.Lock()
        if shown:
            from tqdm.auto import tqdm  # Here, since it is slow to import.

            total = math.prod(batch)
            self._bar = tqdm(total=total, unit=f" {unit}", unit_scale=total > 9999, leave=None)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, chunk: Box) -> None:
        if self._bar is not None:
            with self._lock:
                self._bar.update(math.prod(span.stop - span.start for span in chunk))
