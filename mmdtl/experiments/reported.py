"""Figures quoted from the two papers, which are kept apart from ours."""

import pandas as pd

from mmdtl.resources import DATA


def reported_accuracy() -> pd.Series:
    """Tables 4.1 and 4.2 in percent, indexed by task and method."""
    table = pd.read_csv(DATA / "reported" / "tables_4_1_and_4_2.csv")
    return table.set_index(["task", "method"])["reported"]


def reported_descents() -> pd.DataFrame:
    """The outcomes in Table 3.2, indexed by run."""
    return pd.read_csv(DATA / "reported" / "table_3_2.csv", index_col="run")


def reported_table_1() -> pd.DataFrame:
    """The CNKN paper's accuracies from 0 to 1, with a row for each task and a column a method."""
    return pd.read_csv(DATA / "reported" / "cnkn_table_1.csv", index_col="task")
