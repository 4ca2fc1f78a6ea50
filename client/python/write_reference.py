"""Writes the reference of linalgd.array_api, from its signatures and docstrings, to the path that is given."""

import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# The package beside this script lacks its extension module.
sys.path = [folder for folder in sys.path if Path(folder).resolve() != Path(__file__).resolve().parent]

import linalgd.array_api as xp  # noqa: E402

HEADER = """\
# Array reference

<!-- Do not edit: the build's target `generate` writes this from the functions' own signatures and docstrings. -->

[Arrays](arrays.md) has the rules that these share, and the types."""


def parameters(function: Callable[..., Any]) -> str:
    bare = [one.replace(annotation=one.empty) for one in inspect.signature(function).parameters.values()]
    return str(inspect.Signature(bare)).replace("'", '"')


def section(title: str, members: dict[str, Any]) -> Iterator[str]:
    """Functions with the same parameters and docstring share a row."""
    rows: dict[tuple[str, str], list[str]] = {}
    for name, member in sorted(members.items()):
        if inspect.isfunction(member):
            doc = " ".join((inspect.getdoc(member) or "").split())
            rows.setdefault((parameters(member), doc), []).append(name)
    yield from ["", f"## {title}", "", "| Function | |", "|---|---|"]
    for (listed, doc), names in rows.items():
        call = f"`{names[0]}{listed}`" if len(names) == 1 else f"`{'`, `'.join(names)}`; each takes `{listed}`"
        yield "| {} | {} |".format(call, doc.replace("|", r"\|"))


if __name__ == "__main__":
    lines = [HEADER, *section(xp.__name__, {name: one for name, one in vars(xp).items() if name[0] != "_"})]
    for module in (xp.linalg, xp.extra):
        lines += section(module.__name__, {name: getattr(module, name) for name in module.__all__})
    Path(sys.argv[1]).write_text("\n".join(lines) + "\n")
