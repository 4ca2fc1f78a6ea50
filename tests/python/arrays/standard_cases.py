"""The table of calls with which each name of the array API standard is tested. The modules `cases_*` fill it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field

CASES = {}


@dataclass
class Cases:
    """Some calls of one name, and how to judge them.

    calls(name, random) yields what `call` returns. NumPy's arrays and types there stand for those of each namespace.
    run(namespace, name, *arguments, **keywords) makes one such call.
    correct(name, result, *arguments) gives the right values, where the reference's are rough or not the standard's.
    view(name, result, *arguments) gives what is to be compared, where more than one result is right.
    tolerance has the keywords of `agree`.
    """

    calls: Callable
    run: Callable = lambda xp, name, *arguments, **keywords: operator.attrgetter(name)(xp)(*arguments, **keywords)
    correct: Callable = lambda _, result, *__: result
    view: Callable = lambda _, result, *__: result
    tolerance: dict = field(default_factory=dict)


def cases(names, ulps=0, complex_ulps=0, roundings=0, signed_zeros=True, **options):
    def register(calls):
        tolerance = {"ulps": ulps, "complex_ulps": complex_ulps, "roundings": roundings, "signed_zeros": signed_zeros}
        for name in names.split():
            CASES.setdefault(name, []).append(Cases(calls, tolerance=tolerance, **options))
        return calls

    return register


def call(*arguments, **keywords):
    return arguments, keywords
