"""Comparisons and truth give the value's answer or raise, and never go by identity."""

import operator

import linalgd
import numpy as np
import pytest
import scipy.sparse

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.mark.parametrize("compare", COMPARISONS)
def test_a_fetched_result_compares_as_its_array(la, compare):
    a, b = np.array([0.0, 1, 2]), np.ones(3)
    with la.program() as p:
        one, other = p.fetch((p.add(a, 0), p.add(b, 0)))
        with pytest.raises(linalgd.Error, match="has not run"):
            compare(one, 1)
    for left, right in ((one, other), (one, b), (a, other), (one, 1)):
        assert compare(left, right).tolist() == compare(a, b).tolist()
    assert compare(1, one).tolist() == compare(1, a).tolist()


def test_a_fetched_result_is_true_or_false_as_its_array(la):
    with la.program() as p:
        (_, solved), (_, failed) = (p.fetch(p.solve([[pivot]], [1], return_info=True)) for pivot in (1, 0))
        both = p.fetch(p.add([1, 2], 0))
    assert (bool(solved), bool(failed), bool(solved == 0), bool(failed == 0)) == (False, True, True, False)
    assert (2 in both, 3 in both, solved in (0, -1), failed in (0, -1)) == (True, False, True, False)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(both)
    with pytest.raises(TypeError, match="unhashable"):
        _ = solved in {0, -1}


@pytest.mark.parametrize("kind", ["Value", "Sparse"])
def test_what_is_not_at_hand_refuses(la, kind):
    with la.program() as p:
        given = {"Value": p.add([0.0], 0), "Sparse": la.sparse(scipy.sparse.eye(1))}[kind]
        for compare in COMPARISONS:
            for left, right in ((given, 0), (0, given), (given, given), (given, np.zeros(1))):
                with pytest.raises(TypeError, match=f"a {kind} cannot be compared"):
                    compare(left, right)
        for test in (bool, lambda given: 0 in given, lambda given: given in (0, 1)):
            with pytest.raises(TypeError, match=f"a {kind} cannot be compared"):
                test(given)
        assert {given: "it is a key"}[given] == "it is a key"


@pytest.mark.parametrize("compare", COMPARISONS)
def test_a_resident_compares_on_the_daemon(la, compare):
    a, b = np.array([0.0, 1, 2]), np.ones(3)
    for left, right in ((a, la.put(b)), (la.put(a), b), (la.put(a), 1)):
        assert compare(left, right).get().tolist() == compare(a, b).tolist()


def test_patterns_compare_by_their_entries(la):
    one, same, other = (la.sparse(scipy.sparse.csr_array(a)) for a in (np.eye(2), 2 * np.eye(2), np.eye(2)[::-1]))
    assert one.pattern == same.pattern != other.pattern
    assert len({one.pattern, same.pattern, other.pattern, one.T.pattern}) == 3
    with la.program() as p:
        product = p.fetch(p.matmul(one, p.matmul(same, p.matmul(other, [1, 2]))))
    assert product.get().tolist() == [4, 2]
