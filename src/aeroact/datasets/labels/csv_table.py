"""A CSV file as saved by a spreadsheet, which is written back with the same preamble, delimiter and line endings."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from aeroact import limits
from aeroact.datasets.labels.columns import Column, split_words
from aeroact.errors import AeroactError
from aeroact.utils.files import require_file

_BOM = "\ufeff"
_MAX_PREAMBLE_LINES = 20
_MAX_HEADER_LENGTH = 20_000


@dataclass
class CsvTable:
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    line_numbers: list[int] = field(default_factory=list)  # the last line of each row in the source file
    preamble: str = ""  # the text before the header: a byte-order mark, a title
    delimiter: str = ","
    newline: str = "\n"

    def find_column(self, words: str) -> Column | None:
        """Return the first column whose name consists of the lower-case `words`."""
        columns = (Column(index, name.strip()) for index, name in enumerate(self.header))
        return next((column for column in columns if split_words(column.name) == words.split()), None)

    @classmethod
    def read(cls, path: Path, is_header: Callable[[list[str]], bool]) -> Self | None:
        """Return the table at `path` from the first row that satisfies `is_header`, or None if there is none."""
        require_file(path)
        limits.check_file_size(path, limits.CSV_BYTES)
        try:
            text = path.read_bytes().decode()
        except UnicodeDecodeError:
            raise AeroactError(f"{path}: not a CSV file in UTF-8; save it as 'CSV UTF-8'") from None
        lines = io.StringIO(text.removeprefix(_BOM), newline="").readlines()
        for index, line in enumerate(lines[:_MAX_PREAMBLE_LINES]):
            for delimiter in ",;\t|":
                cells = [cell.strip().strip('"') for cell in line[:_MAX_HEADER_LENGTH].split(delimiter)]
                if len(cells) > 1 and is_header(cells):
                    preamble = (_BOM if text.startswith(_BOM) else "") + "".join(lines[:index])
                    table = cls([], [], [], preamble, delimiter, "\r\n" if line.endswith("\r\n") else "\n")
                    table._parse_lines(lines, index, path)
                    return table
        return None

    def _parse_lines(self, lines: list[str], header_index: int, path: Path) -> None:
        reader = csv.reader(lines[header_index:], delimiter=self.delimiter, skipinitialspace=True)
        try:
            self.header = next(reader)
            for row in reader:
                self.rows.append(row)
                self.line_numbers.append(header_index + reader.line_num)
        except csv.Error as error:
            raise AeroactError(f"{path}: line {header_index + reader.line_num}: {error}") from None

    def to_bytes(self) -> bytes:
        """Return the content of the file, in UTF-8."""
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.newline).writerows([self.header, *self.rows])
        return (self.preamble + text.getvalue()).encode()
