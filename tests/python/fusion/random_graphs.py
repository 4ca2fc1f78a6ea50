"""Seeded graphs of the steps that can be fused, in the layouts that callers use."""

import math
from dataclasses import dataclass

import linalgd.array_api as xp
import numpy as np

# The axes before the core, which has up to two. A short first axis is not one of items.
BATCHES = [(3001,), (4096,), (61, 50), (3, 1500), (17000,), (700,)]
SIZES = [1, 2, 3, 3, 4, 5, 7, 12, 20]
DTYPES = ["float64"] * 4 + ["float32", "float32", "complex128", "complex64"]


@dataclass
class Term:
    array: object
    exact: bool  # No sum has gone into it, so both daemons have the same bits, and a comparison is safe.


class Graph:
    """Every term has the batch's axes and then two more, and values of about 1."""

    def __init__(self, client, seed):
        self.client, self.random = client, np.random.default_rng(seed)
        self.batch, self.dtype = self.pick(BATCHES), np.dtype(self.pick(DTYPES))
        self.is_real = self.dtype.kind == "f"
        self.sizes = [self.pick(SIZES[:7] if math.prod(self.batch) > 5000 else SIZES) for _ in range(3)]
        self.terms, self.results = [], []
        self.terms.append(self.input(self.size(), self.size()))

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def size(self):
        return self.pick(self.sizes)

    def values(self, shape):
        parts = self.random.uniform(-1, 1, (2, *shape))
        return self.client.put((parts[0] if self.is_real else parts[0] + 1j * parts[1]).astype(self.dtype))

    def input(self, rows, columns):
        shape = (*self.batch, rows, columns)
        form = self.random.integers(7)
        if form == 0:
            array = xp.permute_dims(self.values(shape[::-1]), tuple(range(len(shape)))[::-1])
        elif form == 1:
            array = self.values((*self.batch[:-1], self.batch[-1] + 3, rows, columns + 1))[..., 2:-1, :, 1:]
        elif form == 2:
            array = xp.flip(self.values(shape), axis=(0, -1))
        else:
            array = self.values(shape)
        return Term(array, True)

    def like(self, rows, columns, shared=True):
        """An earlier term of this core, or a new input that may be broadcast."""
        earlier = [term for term in self.terms if term.array.shape[-2:] == (rows, columns)]
        if earlier and self.random.random() < 0.6:
            return self.pick(earlier)
        if shared and self.random.random() < 0.5:
            return Term(self.values((*self.pick([(), self.batch[-1:]]), rows, columns)), True)
        return self.input(rows, columns)

    def grow(self, steps):
        moves = [self.unary, self.binary, self.binary, self.view, self.product, self.product, self.reduce, self.join]
        moves += [self.take, self.solve, self.solve, self.total, self.compare]
        for _ in range(steps):
            term = self.pick(self.terms[-3:])
            if (made := self.pick(moves)(term, term.array, *term.array.shape[-2:])) is not None:
                self.terms.append(made)
        self.results += [self.terms[-1].array, self.pick(self.terms).array]
        self.terms.clear()
        return self.results

    def unary(self, term, x, _rows, _columns):
        functions = [xp.negative, xp.conj, lambda x: x * 0.75 + 0.1, lambda x: 1 / (4 + xp.abs(x)) + 0 * x]
        functions += [xp.tanh, xp.sin, xp.abs, lambda x: xp.exp(-xp.square(x))] * self.is_real
        return Term(self.pick(functions)(x), term.exact and self.is_real)

    def binary(self, term, x, rows, columns):
        other = self.like(*self.pick([(rows, columns), (rows, 1), (1, columns), (1, 1)]))
        functions = [lambda x, y: (x + y) / 2, lambda x, y: (x - y) / 2, xp.multiply]
        functions += [xp.maximum, lambda x, y: xp.hypot(x, y) / 2] * self.is_real
        return Term(self.pick(functions)(x, other.array), term.exact and other.exact and self.is_real)

    def compare(self, term, x, _rows, columns):
        if not (term.exact and self.is_real):
            return None
        whole = xp.astype(x * 100, self.pick([xp.int8, xp.int16, xp.int32, xp.int64]))
        self.results.append(self.pick([xp.argmax, xp.argmin, xp.sum, xp.count_nonzero, xp.max])(whole // 7, axis=-1))
        self.results.append(xp.any(x > 0.9, axis=self.pick([-2, None])))
        best = xp.take_along_axis(x, xp.argmax(x, axis=-1, keepdims=True) - columns, axis=-1)
        return Term(xp.where(whole % 3 == 0, best, x), True)

    def view(self, term, x, rows, columns):
        views = [x.mT, x[..., ::-1, :], x[..., rows // 2 :, ::2], xp.reshape(x, (*self.batch, columns, rows))]
        views += [xp.reshape(x.mT, (*self.batch, rows, columns)), xp.linalg.diagonal(x)[..., None]]
        views += [xp.roll(x, 1, axis=len(self.batch) - 1), xp.flip(x, axis=0)]
        return Term(self.pick(views), term.exact)

    def product(self, _term, x, rows, columns):
        if self.random.random() < 0.5:
            return Term(x @ self.like(columns, self.size()).array / columns**0.5, False)
        return Term(self.like(rows, self.size()).array.mT @ x / rows**0.5, False)

    def reduce(self, _term, x, rows, columns):
        if self.random.random() < 0.2:
            return Term(xp.vecdot(x, self.like(rows, columns).array)[..., None] / columns, False)
        functions = [xp.mean, xp.sum, xp.prod, xp.linalg.vector_norm] + [xp.max, xp.min, xp.var] * self.is_real
        reduced = self.pick(functions)(x, axis=self.pick([-1, -2, (-2, -1)]), keepdims=True)
        return Term(xp.astype(reduced / (1 + xp.abs(reduced)), self.dtype), False)

    def total(self, _term, x, rows, _columns):
        items = len(self.batch) - 1
        if self.random.random() < 0.3:
            lines = xp.reshape(x[..., 0], (-1, rows))
            self.results.append((2 + lines).mT @ (2 - lines))
            return None
        functions = [xp.mean, xp.sum, xp.linalg.vector_norm] + [xp.max, xp.std] * self.is_real
        axis = self.pick([None, items, 0, tuple(range(items + 1)), (items, -1)])
        self.results.append(self.pick(functions)(x + 2, axis=axis))
        return Term(x - xp.mean(x, axis=0), False) if self.random.random() < 0.3 else None

    def join(self, term, x, rows, columns):
        if rows * columns > 100:
            return None
        other = self.like(rows, self.size(), shared=False)
        return Term(xp.concat([x, other.array, x[..., :1]], axis=-1), term.exact and other.exact)

    def take(self, term, x, rows, columns):
        if self.random.random() < 0.5:
            indices = self.client.put(self.random.integers(-rows, rows, self.size()))
            return Term(xp.take(x, indices, axis=-2), term.exact)
        indices = self.client.put(self.random.integers(0, 50, math.prod(self.batch) * rows))
        return Term(x * xp.reshape(xp.take(self.values((50, columns)), indices, axis=0), x.shape), False)

    def solve(self, _term, x, rows, columns):
        eye = xp.eye(rows, dtype=self.dtype, device=self.client)
        gram = x @ xp.conj(x).mT / columns + eye
        # Its rows are out of order, so that they must be exchanged.
        general = xp.roll(gram + self.like(rows, rows).array / (4 * rows), self.random.integers(rows).item(), axis=-2)
        sign, logarithm = xp.linalg.slogdet(general)
        solvers = [
            lambda: xp.linalg.solve(general, x),
            lambda: xp.linalg.inv(general),
            lambda: xp.linalg.det(general)[..., None, None] / 2**rows,
            lambda: (sign * logarithm)[..., None, None] / rows,
            lambda: xp.linalg.cholesky(gram, upper=self.random.random() < 0.5),
        ]
        return Term(self.pick(solvers)(), False)
