"""Splits text into the rows and cells of a table."""

import csv
import re
from pathlib import Path

from ..problems import BadInput
from .cells import BEGINS_AS_A_NUMBER, Row
from .options import Options
from .source import Source

_COMMENT = re.compile(r"\s*(%|#+(\s+[^\d\s]|\s*[A-Z]?[a-z])|#(\s|$))")
_MADE_UP_NAME = re.compile(r'(?<!")Unnamed: [\d.]+')  # pandas' to_string does not quote it.
_IN_THOUSANDS = re.compile(r"-?\d{1,3}( \d{3})+([.,]\d+)?")
_ONE_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+([Ee][-+]?\d+)?)?")
_DECIMAL_COMMAS = "If its commas are decimal marks, pass --decimal-comma; if they part columns, pass --no-decimal-comma"


class Splitter:
    """Serves all the tables of a command, since one with semicolons casts doubt on the commas of another."""

    def __init__(self) -> None:
        self._with_semicolons: Path | None = None
        self._one_column_or_two: Path | None = None

    def split(self, source: Source, extension: str, text: str) -> list[Row]:
        lines = enumerate(text.split("\n"), 1)
        kept = {number: line for number, line in lines if line.strip(" ") and not _COMMENT.match(line)}
        below = {number: line for number, line in kept.items() if number > source.options.skip_rows and line.strip()}
        delimiter = self._delimiter(list(below.values()), extension.removesuffix(".gz"), source.options)
        if source.options.decimal_comma is None:
            self._check_commas(source, below, delimiter)
        return [
            Row(number, _cells(line, delimiter), line.lstrip().startswith('"') and line.count('"') == 2, delimiter)
            for number, line in kept.items()
            if line.strip() or delimiter == "\t"
        ]

    def _delimiter(self, lines: list[str], extension: str, options: Options) -> str:
        if extension == ".tsv":
            return "\t"
        # The rows of numbers tell, since a title or a quoted label may hold anything.
        texts = [re.sub(r'^"[^"]*[^\W\d][^"]*"', '""', line.strip(" ")) for line in lines[-100:]]
        texts = [text for text in texts if BEGINS_AS_A_NUMBER.match(text.lstrip('\t;," '))] or texts[-1:]
        sample = "\n".join(texts)
        commas_separate = not options.decimal_comma or '",' in sample or ',"' in sample
        if delimiter := next((mark for mark in (";\t," if commas_separate else ";\t") if mark in sample), None):
            return delimiter
        spaced = [text for text in texts if " " in text]
        if extension == ".csv" and spaced and all(map(_IN_THOUSANDS.fullmatch, spaced)):
            raise BadInput(
                f"{spaced[0][:40]!r} may be one number or several. If it is one, save it without spaces; "
                "if not, name the file .txt"
            )
        return " "

    def _check_commas(self, source: Source, lines: dict[int, str], delimiter: str) -> None:
        """Refuses lines such as 3,5 when anything suggests that each is one number."""
        numeric = {number: line.strip() for number, line in lines.items() if BEGINS_AS_A_NUMBER.match(line.strip())}
        if delimiter == ";":
            self._with_semicolons = source.path
        elif delimiter == "," and numeric and all(map(_ONE_NUMBER.fullmatch, numeric.values())):
            first = min(numeric)
            above = next((line for number, line in reversed(lines.items()) if number < first), None)
            if above and "," in above:
                return
            if above and any(map(str.isalpha, above)):
                raise BadInput(f"its heading names one column, but there seem to be two. {_DECIMAL_COMMAS}")
            for number, line in numeric.items():
                if "," not in line or re.search(r",0\d|^-0,", line):
                    raise BadInput(f"line {number}: {line[:40]!r} looks like one number, not two. {_DECIMAL_COMMAS}")
            # Decimals that are written as briefly as they can be differ in length, and end in no zero.
            tails = [line.partition(",")[2] for line in numeric.values()]
            brief = len(tails) > 2 and len(set(map(len, tails))) > 1 and not any(re.fullmatch(r".+0", t) for t in tails)
            if (source.is_usually_a_vector or brief) and source.fits((len(numeric), 1)):
                raise BadInput(f"line {first}: {numeric[first][:40]!r} may be one number or two. {_DECIMAL_COMMAS}")
            self._one_column_or_two = source.path
        if self._with_semicolons and self._one_column_or_two:
            raise BadInput(
                f"{self._one_column_or_two} may have one column or two, since {self._with_semicolons} has semicolons "
                f"between its cells. {_DECIMAL_COMMAS}"
            )


def _cells(line: str, delimiter: str) -> list[str]:
    text = _MADE_UP_NAME.sub(r'"\g<0>"', line.strip()) if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
