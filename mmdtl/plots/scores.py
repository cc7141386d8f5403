"""Scores side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mmdtl.plots.style import COLOURS, GREY, MARKERS


def dots(
    ax: Axes,
    scores: pd.DataFrame,
    row: str,
    group: str,
    value: str = "accuracy",
    marks: pd.Series | None = None,
    marks_label: str = "reported",
) -> None:
    """A line for each ``row`` and ``group``, with a dot for every score on it.

    ``marks``, indexed by row and group, adds a black bar to the lines that it has a value for.
    """
    rows, groups = list(scores[row].unique()), list(scores[group].unique())
    for key, part in scores.groupby([row, group], sort=False):
        style = groups.index(key[1])
        height = rows.index(key[0]) + (style - (len(groups) - 1) / 2) * 0.75 / len(groups)
        look = {"color": COLOURS[style], "alpha": 0.7, "ms": 5.5, "mew": 0, "label": key[1]}
        ax.plot(part[value], [height] * len(part), MARKERS[style], **look)
        if marks is not None and key in marks.index:
            ax.plot(marks[key], height, "|", color="black", ms=10, mew=2, label=marks_label)
    for boundary in range(1, len(rows)):
        ax.axhline(boundary - 0.5, color="#DDDDDD", lw=0.8)
    ax.set_yticks(range(len(rows)), rows)
    ax.tick_params(axis="y", length=0)
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlim=(0, None), xlabel="target accuracy (%)")


def against_diagonal(
    ax: Axes, frame: pd.DataFrame, x: str, y: str, group: str, ls: str = ""
) -> None:
    """One percentage against another for each group, over the line where they are equal."""
    for style, (name, part) in enumerate(frame.groupby(group, sort=False)):
        ax.plot(
            part[x], part[y], MARKERS[style], ls=ls, c=COLOURS[style], ms=4, alpha=0.8, label=name
        )
    ax.axline((50, 50), slope=1, color=GREY, lw=1, ls=":")
    ax.set(xlabel=f"{x} (%)", ylabel=f"{y} (%)")


def bars(ax: Axes, frame: pd.DataFrame, xlabel: str) -> None:
    """A horizontal bar for each row and column. Row names are drawn as plain text."""
    thickness = 0.8 / frame.shape[1]
    for style, (name, column) in enumerate(frame.items()):
        heights = np.arange(len(frame)) - 0.4 + (style + 0.5) * thickness
        ax.barh(heights, column, thickness, color=COLOURS[style], label=name)
    names = [str(name) if len(str(name)) <= 28 else f"{str(name)[:27]}…" for name in frame.index]
    ax.set_yticks(range(len(frame)), names, parse_math=False)
    ax.tick_params(axis="y", length=0)
    ax.set(ylim=(len(frame) - 0.5, -0.5), xlabel=xlabel, ylabel=frame.index.name)
