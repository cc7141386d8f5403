import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from mmdtl.book.markdown import markdown_table
from mmdtl.book.outputs import differences


def showing(text):
    output = new_output("display_data", {"text/markdown": text})
    return new_notebook(cells=[new_code_cell(outputs=[output])])


@pytest.mark.parametrize(
    ("recorded", "fresh", "agree"),
    [
        ("| 55.2 ± 0.1 |", "| 56.1 ± 0.5 |", True),
        ("| 55.2 |", "| 56.5 |", False),
        ("| 4.4 |", "| 5.0 |", False),
        ("| −0.1 |", "| 0.2 |", True),
        ("| −3.0 |", "| 3.0 |", False),
        ("1e−12", "1e−09", False),
        ("3 of 5", "4 of 5", False),
        ("RBF wins", "inverse wins", False),
        ("| 1 |\n| 2 |", "| 1 |", False),
    ],
)
def test_stated_tolerance(recorded, fresh, agree):
    assert (not differences(showing(recorded), showing(fresh))) == agree


def test_markdown_table():
    frame = pd.DataFrame({"a": ["x|y", "x|y"], "b": ["u", "v"], "n": [1, 2], "v": [-0.25, None]})
    assert markdown_table(frame.set_index(["a", "b"]), {"v": ".2f"}).splitlines() == [
        "| a | b | n | v |",
        "| :-- | :-- | --: | --: |",
        r"| x\|y | u | 1 | −0.25 |",
        "|  | v | 2 | – |",
    ]
