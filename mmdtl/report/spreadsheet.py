"""A table as an xlsx file in which text stays text."""

from collections.abc import Sequence
from io import BytesIO
from math import isnan
from numbers import Real
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

MAX_TEXT = 32_767
_ROWS_IN_A_SHEET, _MAX_COLUMNS = 1_000_000, 16_384


def to_xlsx(frame: pd.DataFrame, to_fill: Sequence[str] | None = None) -> bytes:
    """No cell becomes a formula, a link, a date or a number unless it is one in ``frame``.

    With ``to_fill``, the last column is marked for typing into, and offers these choices.
    """
    if to_fill is not None:
        # Such a sheet only points to rows that are whole elsewhere.
        frame = frame.iloc[:, [*range(min(frame.shape[1], _MAX_COLUMNS) - 1), -1]].map(_shortened)
    file = BytesIO()
    with Workbook(file, {"constant_memory": True}) as workbook:
        bold, text = workbook.add_format({"bold": True}), workbook.add_format({"num_format": "@"})
        share = workbook.add_format({"num_format": "0.000"})
        looks = [share if str(name).startswith("probability_") else None for name in frame.columns]
        empty = workbook.add_format({"bg_color": "#FFF2CC", "border": 1, "num_format": "@"})
        for start in range(0, len(frame), _ROWS_IN_A_SHEET):
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, frame.shape[1] - 1, 20)
            for column, name in enumerate(frame.columns):
                sheet.write_string(0, column, _whole(name, name), bold)
            rows = frame.iloc[start : start + _ROWS_IN_A_SHEET].to_numpy(dtype=object).tolist()
            for row, cells in enumerate(rows, start=1):
                for column, cell in enumerate(cells):
                    if isinstance(cell, str):
                        sheet.write_string(row, column, _whole(cell, frame.columns[column]), text)
                    elif _is_number(cell):
                        sheet.write_number(row, column, cell, looks[column])
                    elif pd.isna(cell):
                        sheet.write_blank(row, column, None, None if to_fill is None else empty)
                    else:
                        sheet.write_string(row, column, str(cell), text)
        if to_fill and _can_be_listed(to_fill):
            choices = {"validate": "list", "source": list(to_fill), "show_error": False}
            sheet.data_validation(1, frame.shape[1] - 1, len(frame), frame.shape[1] - 1, choices)
    return file.getvalue()


def _whole(text: str, column: str) -> str:
    if len(text) > MAX_TEXT:
        raise ValueError(
            f"Column {column[:40]!r} has a text of {len(text):,} characters, and a spreadsheet's "
            f"cell holds {MAX_TEXT:,}. Shorten it, or leave that column out."
        )
    return text


def _shortened(cell: Any) -> Any:
    is_long = isinstance(cell, str) and len(cell) > MAX_TEXT
    return f"{cell[: MAX_TEXT - 50]}… (the rest is in the target)" if is_long else cell


def _is_number(cell: Any) -> bool:
    """A spreadsheet keeps 15 digits, which a long identifier exceeds."""
    if isinstance(cell, float):
        return not isnan(cell)
    is_number: bool = isinstance(cell, Real) and not isinstance(cell, bool)
    return is_number and abs(cell) < 10**15


def _can_be_listed(choices: Sequence[str]) -> bool:
    """Excel's list is one short text with commas, and a choice from it is as good as typed."""
    is_plain = all(text[0].isalnum() and not {",", '"'} & set(text) for text in choices)
    return is_plain and len(",".join(choices)) <= 255
