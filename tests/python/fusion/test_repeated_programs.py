"""A program that repeats is planned once. Whatever differs from one run to the next must still count."""

import linalgd
import linalgd.array_api as xp
import numpy as np
import pytest


def polynomial(namespace, x, y, first, second, axis=-1):
    total = x
    for _ in range(4):
        total = total * first + y * second
    return namespace.sum(total, axis=axis)


@pytest.mark.parametrize("side", [5, 300])
def test_operands_scalars_views_and_attributes_may_change(fused, random, side):
    a = random.standard_normal((3, side, side))
    cases = [
        lambda xp, a: polynomial(xp, a[0, ...], a[1, ...], 0.5, 2.0),
        lambda xp, a: polynomial(xp, a[1, ...], a[2, ...], 0.25, 3.0),
        lambda xp, a: polynomial(xp, a[1, ...], a[1, ...], 0.25, 3.0),
        lambda xp, a: polynomial(xp, a[0, ...], a[1, ...], 0.5, 0.5),
        lambda xp, a: polynomial(xp, a[0, ...].T, a[1, ::-1, :], 0.5, 2.0),
        lambda xp, a: polynomial(xp, a[0, ...], a[1, :1, :], 0.5, 2.0),
        lambda xp, a: polynomial(xp, a[0, ...], a[1, ...], 0.5, 2.0, axis=0),
        lambda xp, a: polynomial(xp, (a[0, ...] + 1).T, a[1, ...], 0.5, 2.0),
        lambda xp, a: polynomial(xp, (a[0, ...] + 1)[::-1, :], a[1, ...], 0.5, 2.0),
    ]
    for round_ in range(3):
        for case in cases:
            np.testing.assert_allclose(case(xp, fused.put(a + round_)).get(), case(np, a + round_), atol=1e-9)


def test_what_is_kept_may_change(fused):
    for keeps in (False, True, False, True):
        x = fused.put(np.ones((200, 200)))
        middle = polynomial(xp, x, x, 0.5, 0.5, axis=())
        last = polynomial(xp, middle, x, 0.5, 1.5)
        middle = middle if keeps else x
        linalgd.evaluate(last)
        assert (middle.get() == 1).all()
        assert (last.get() == 200 * 2.875).all()


def test_a_failure_belongs_to_its_own_run(fused):
    a = np.tile(np.eye(3), (20_000, 1, 1))
    for is_singular in (False, False, True, False, True, False):
        a[5, 0, 0] = not is_singular
        x = fused.put(a)
        y = polynomial(xp, xp.linalg.inv(x * 2), x, 1.0, 1.0)
        if is_singular:
            with pytest.raises(linalgd.SingularError, match=r"1 of 20000 items \(5\)"):
                y.get()
        else:
            assert (y.get() == 4.5).all()


def test_a_released_operand_is_noticed(fused):
    x = fused.put(np.ones((200, 200)))
    for _ in range(2):
        assert (polynomial(xp, x, x, 0.5, 0.5).get() == 200).all()
    x.release()
    with pytest.raises(linalgd.ReleasedError):
        polynomial(xp, x, x, 0.5, 0.5).get()
