"""How each peer does a decomposition, with its operands already in the device's memory."""

import os
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Run = Callable[[], object]
MEMORY_SHARE = 0.1  # Of the device, for one process.


def function_of(linalg: Any, expm: Any, operation: str, variant: list[str]) -> Any:  # noqa: ANN401
    """Of a module like numpy.linalg."""
    mode = next((word.removeprefix("mode=") for word in variant if word.startswith("mode=")), "reduced")
    special = {
        "svd": lambda a: linalg.svd(a, full_matrices="thin" not in variant),
        "qr": lambda a: linalg.qr(a, mode=mode),
        "expm": expm,
    }
    return special.get(operation) or getattr(linalg, operation)


class Torch:
    compiles = False

    def __init__(self) -> None:
        import torch

        torch.cuda.set_per_process_memory_fraction(MEMORY_SHARE)
        self.torch = torch
        self.name = f"PyTorch {torch.__version__}"

    def prepare(self, operation: str, variant: list[str], a: Array) -> Run:
        function = function_of(self.torch.linalg, self.torch.linalg.matrix_exp, operation, variant)
        resident = self.torch.from_numpy(a).cuda()

        def run() -> None:
            function(resident)
            self.torch.cuda.synchronize()

        return run


class Jax:
    compiles = True

    def __init__(self) -> None:
        # Several processes share the device, and tuning would use it while another is being timed.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        os.environ.setdefault("XLA_PYTHON_CLIENT_MEM_FRACTION", str(MEMORY_SHARE))
        os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false")
        import jax
        import jax.scipy.linalg

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax = jax
        self.device = jax.devices("gpu")[0]
        self.name = f"JAX {jax.__version__}"

    def prepare(self, operation: str, variant: list[str], a: Array) -> Run:
        jax = self.jax
        function = function_of(jax.numpy.linalg, jax.scipy.linalg.expm, operation, variant)
        options = {"symmetrize_input": False} if operation in ("eigh", "eigvalsh") else {}
        resident = jax.device_put(a, self.device).block_until_ready()
        compiled = jax.jit(lambda x: function(x, **options)).lower(resident).compile()
        return lambda: jax.block_until_ready(compiled(resident))


class Numpy:
    compiles = False

    def __init__(self) -> None:
        import numpy
        import scipy.linalg

        self.functions = (numpy.linalg, scipy.linalg.expm)
        self.name = f"NumPy {numpy.__version__} and SciPy {scipy.__version__}"

    def prepare(self, operation: str, variant: list[str], a: Array) -> Run:
        function = function_of(*self.functions, operation, variant)
        return lambda: function(a)


Library = Torch | Jax | Numpy
LIBRARIES: dict[str, type[Library]] = {"torch": Torch, "jax": Jax, "numpy": Numpy}
