from collections import namedtuple

import linalgd
import linalgd.array_api as xp
import numpy as np
import pytest

ITEMS = 100_000


def chain(x):
    return xp.sum(xp.exp(x * 2 + 1) * x, axis=-1)


def test_explain_shows_groups_and_computes_nothing(fused, device):
    x = np.linspace(-1, 1, 4 * ITEMS).reshape(ITEMS, 4)
    y = chain(fused.put(x))
    for explanation in (linalgd.explain(y), linalgd.explain(y)):
        (group,) = explanation.groups
        assert (explanation.device, explanation.steps) == (device, 5)
        assert group.operations == ("multiply", "plus", "exp", "multiply", "sum")
        assert (group.items, group.flops) == (ITEMS, explanation.flops)
        assert (group.bytes, group.unfused_bytes) == (x.nbytes * 1.25 + 16, x.nbytes * 10.25 + 16)
    assert "multiply plus exp multiply sum" in str(explanation)
    np.testing.assert_allclose(y.get(), (np.exp(x * 2 + 1) * x).sum(-1), atol=1e-12)
    assert str(linalgd.explain(y)) == "nothing is left to compute"


def test_nothing_is_fused_with_fusion_off(unfused):
    explanation = linalgd.explain(chain(unfused.put(np.ones((ITEMS, 4)))))
    assert (explanation.steps, explanation.groups) == (5, ())


def test_explain_refuses_other_arguments(fused, unfused):
    with pytest.raises(linalgd.DTypeError, match="not a ndarray"):
        linalgd.explain(np.ones(3))
    with pytest.raises(linalgd.ArgumentError, match="at least one"):
        linalgd.explain()
    with pytest.raises(linalgd.ArgumentError, match="different clients"):
        linalgd.explain(fused.put(np.ones(3)), unfused.put(np.ones(3)))


def test_rounds_of_a_loop_are_grouped_alike(fused):
    x = fused.put(np.full(ITEMS, 0.5))
    for _ in range(100):
        x = 3.2 * x * (1 - x)
    groups = linalgd.explain(x).groups
    assert len(groups) > 5
    assert len({group.operations for group in groups[1:-1]}) == 1


def test_a_cheap_broadcast_is_computed_again(fused):
    points, centres = fused.put(np.ones((ITEMS, 4))), fused.put(np.zeros((8, 1, 4)))

    def spread(offsets):
        distances = xp.sum(offsets * offsets, axis=-1)
        return xp.sum(offsets * (distances / xp.max(distances))[..., None], axis=0)

    y = spread(points - centres)
    groups = linalgd.explain(y).groups
    assert [group.operations.count("subtract") for group in groups] == [1, 1]
    np.testing.assert_array_equal(y.get(), np.full((ITEMS, 4), 8))


def test_scan(fused, random):
    State = namedtuple("State", "total count")
    xs = random.standard_normal((500, 300))

    def step(state, x):
        total = state.total * 0.5 + x["value"]
        return State(total, state.count + 1), [total, None]

    state, (totals, nothing) = xp.extra.scan(step, State(xp.zeros(300), 0), {"value": fused.put(xs)})
    expected = np.array([0.5 ** np.arange(i, -1, -1) @ xs[: i + 1] for i in range(500)])
    np.testing.assert_allclose(totals.get(), expected, atol=1e-12)
    np.testing.assert_allclose(state.total.get(), expected[-1], atol=1e-12)
    assert (state.count, nothing) == (500, None)

    doubled, ys = xp.extra.scan(lambda x, _: (x * 2, None), xp.ones(2), length=10)
    assert (doubled.get().tolist(), ys) == ([1024, 1024], None)


@pytest.mark.parametrize(("sizes", "length", "found"), [((), None, "none"), ((2, 3), None, "2, 3"), ((2,), 4, "2, 4")])
def test_scan_needs_one_length(fused, sizes, length, found):
    with pytest.raises(linalgd.ArgumentError, match=f"but has {found}$"):
        xp.extra.scan(lambda carry, _: (carry, None), None, [fused.put(np.ones(n)) for n in sizes], length)


@pytest.mark.parametrize("on_daemon", [True, False])
def test_a_step_may_change_its_arguments_in_place(fused, on_daemon):
    def step(total, x):
        x *= 2
        total += x
        return total, fused.put(total) if isinstance(total, np.ndarray) else total

    place = fused.put if on_daemon else np.array
    first, xs = place(np.zeros(1)), place(np.ones((3, 1)))
    last, totals = xp.extra.scan(step, first, xs)
    assert totals.get().tolist() == [[2], [4], [6]]
    assert (float(last[0]), float(first[0]), float(np.sum(xs))) == (6, 0, 3)


def test_scan_adds_no_steps_to_its_loop(fused):
    last, _ = xp.extra.scan(lambda x, _: (x * x, None), fused.put(np.ones(3)), length=10)
    assert linalgd.explain(last).steps == 10


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda i, x: x, r"a pair \(carry, y\), but returned one Resident"),
        (lambda i, x: None, "returned one NoneType"),
        (lambda i, x: (i, x, x), "returned 3 values"),
        (lambda i, x: (i + 1, x if i else None), r"y is shape \(2,\) in round 1, but was None in round 0"),
        (lambda i, x: (i + 1, x[: i + 1]), r"y is shape \(2,\) in round 1, but was shape \(1,\)"),
        (lambda i, x: (i + 1, (x, x if i == 2 else None)), "in round 2"),
        (lambda i, x: (i + 1, [x] * (i + 1)), "in round 1"),
    ],
)
def test_scan_names_a_mistaken_step(fused, step, message):
    with pytest.raises(linalgd.ArgumentError, match=message):
        xp.extra.scan(step, 0, fused.put(np.ones((3, 2))))


@pytest.mark.parametrize(("xs", "found"), [([1.0, 2.0], "type float"), (range(3), "type range"), (np.ones(()), "axes")])
def test_scan_steps_only_along_arrays(xs, found):
    with pytest.raises(linalgd.ArgumentError, match=f"xs must hold arrays.*{found}$"):
        xp.extra.scan(lambda carry, _: (carry, None), None, xs)
