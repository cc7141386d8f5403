"""Tables of numbers as coloured cells."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, TwoSlopeNorm


def heatmap(ax: Axes, frame: pd.DataFrame, *, signed: bool = False, spec: str = ".0f") -> None:
    """Each value printed on its colour. ``signed`` makes losses red, from −6, and gains blue."""
    values = frame.to_numpy(dtype=float)
    norm = TwoSlopeNorm(0, -6, 30) if signed else Normalize(0, values.max() or 1)
    ax.imshow(values, cmap="RdBu" if signed else "Blues", norm=norm, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        depth = abs(2 * norm(value) - 1) if signed else norm(value)
        if value or signed:
            text, colour = (
                format(value, spec).replace("-", "−"),
                "white" if depth > 0.6 else "black",
            )
            ax.text(column, row, text, ha="center", va="center", size=9, color=colour)
    ax.set_xticks(range(frame.shape[1]), map(str, frame.columns), size=9)
    ax.set_yticks(range(len(frame)), map(str, frame.index), size=9)
    ax.set(xlabel=frame.columns.name, ylabel=frame.index.name)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
