"""linalgd and its peers behind one interface, for the benchmarks of arrays."""

import argparse
import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import linalgd
import linalgd.array_api
import numpy as np


@dataclass(frozen=True)
class Library:
    name: str
    xp: Any
    put: Callable[[Any], Any]
    get: Callable[[Any], Any]
    finish: Callable[..., object]  # Returns once these arrays are computed.
    index_add: Callable[[Any, Any, Any], Any]
    compile: Callable[[Any], Any] = lambda function: function


def our_library(la: linalgd.Client) -> Library:
    xp = linalgd.array_api
    return Library("linalgd", xp, la.put, np.asarray, linalgd.evaluate, lambda *args: xp.extra.index_add(*args))


def numpy_library() -> Library:
    def index_add(x: Any, indices: Any, values: Any) -> Any:
        result = x.copy()
        np.add.at(result, indices, values)
        return result

    return Library("NumPy", np, np.asarray, np.asarray, lambda *_: None, index_add)


def torch_library() -> Library:
    torch = importlib.import_module("torch")

    def unique_all(x: Any) -> Any:
        values, inverse, counts = torch.unique(x, return_inverse=True, return_counts=True)
        places = torch.arange(x.numel(), device=x.device)
        first = torch.empty_like(counts).scatter_reduce_(0, inverse.flatten(), places, "amin", include_self=False)
        return values, first, inverse, counts

    creation = ["arange", "eye", "full", "linspace", "ones", "zeros"]
    own_names = {name: partial(getattr(torch, name), device="cuda") for name in creation} | {
        "astype": lambda x, dtype: x.to(dtype),
        "bitwise_invert": torch.bitwise_not,
        "conj": torch.conj_physical,
        "cumulative_prod": torch.cumprod,
        "cumulative_sum": torch.cumsum,
        "equal": torch.eq,
        "linalg": SimpleNamespace(**vars(torch.linalg) | {"outer": torch.outer, "trace": torch.trace}),
        "max": torch.amax,
        "min": torch.amin,
        "nonzero": partial(torch.nonzero, as_tuple=True),
        "repeat": torch.repeat_interleave,
        "roll": lambda x, shift, axis: torch.roll(x, shift, axis),
        "sort": lambda x, **options: torch.sort(x, **options).values,
        "take": lambda x, indices, axis: torch.index_select(x, axis, indices),
        "take_along_axis": torch.take_along_dim,
        "tensordot": lambda x, y, axes: torch.tensordot(x, y, axes),
        "unique_all": unique_all,
        "unique_counts": partial(torch.unique, return_counts=True),
        "unique_inverse": partial(torch.unique, return_inverse=True),
        "unique_values": torch.unique,
        "vecdot": torch.linalg.vecdot,
    }
    return Library(
        "PyTorch",
        SimpleNamespace(**vars(torch) | own_names),
        lambda a: torch.from_numpy(a).cuda(),
        lambda a: a.cpu().numpy(),
        lambda *_: torch.cuda.synchronize(),
        lambda x, indices, values: torch.index_add(x, 0, indices, values),
    )


def cupy_library() -> Library:
    cupy = importlib.import_module("cupy")

    def index_add(x: Any, indices: Any, values: Any) -> Any:
        result = x.copy()
        cupy.add.at(result, indices, values)
        return result

    linalg = vars(cupy.linalg) | {
        "cross": cupy.cross,
        "diagonal": partial(cupy.diagonal, axis1=-2, axis2=-1),
        "vector_norm": cupy.linalg.norm,
    }
    own_names = {
        "astype": lambda x, dtype: x.astype(dtype),
        "concat": cupy.concatenate,
        "cumulative_sum": cupy.cumsum,
        "linalg": SimpleNamespace(**linalg),
    }
    xp = SimpleNamespace(**vars(cupy) | own_names)
    return Library("CuPy", xp, cupy.asarray, cupy.asnumpy, lambda *_: cupy.cuda.Device().synchronize(), index_add)


def jax_library() -> Library:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # The others share the GPU.
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)

    def index_add(x: Any, indices: Any, values: Any) -> Any:
        return x.at[indices].add(values)

    return Library(
        "JAX", jax.numpy, jax.device_put, np.asarray, lambda *arrays: jax.block_until_ready(arrays), index_add, jax.jit
    )


PEERS = {"numpy": numpy_library, "torch": torch_library, "cupy": cupy_library, "jax": jax_library}


def add_library_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", choices=PEERS, default="numpy")
    parser.add_argument("--server", help="by default a private daemon, with one thread beside NumPy")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases to run, by what their rows say")


def open_client(flags: argparse.Namespace) -> linalgd.Client:
    if flags.server:
        return linalgd.connect(flags.server)
    return linalgd.local("--threads=1") if flags.peer == "numpy" else linalgd.local()


def check(result: Any, expected: Any) -> None:
    if (result.dtype, result.shape) != (expected.dtype, expected.shape):
        raise ValueError(f"it gives {result.dtype} {result.shape}, and the peer {expected.dtype} {expected.shape}")
    if expected.dtype.kind in "fc":
        tolerance = np.finfo(expected.dtype).eps ** 0.5
        is_right = np.allclose(result, expected, rtol=tolerance, atol=tolerance * np.abs(expected).max())
    else:
        is_right = np.array_equal(result, expected)
    if not is_right:
        raise ValueError("its values are not the peer's")
