"""The one look that all figures share."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", "-.", ":", "-", "--", "-.")
GREY = "#666666"


def use_style() -> None:
    """Set Matplotlib's defaults. Figures keep a white ground, so they read in a dark theme."""
    plt.rcdefaults()
    plt.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 11,
            "figure.constrained_layout.h_pad": 0.09,
            "figure.constrained_layout.use": True,
            "font.size": 11,
            "legend.frameon": False,
            "savefig.dpi": 150,
            "savefig.facecolor": "white",
        }
    )


def canvas(
    rows: int = 1, columns: int = 1, height: float = 3.2, **options: Any
) -> tuple[Figure, Any]:
    """A figure as wide as the page, and its Axes."""
    return plt.subplots(rows, columns, figsize=(6.6, height), **options)


def legend(figure: Figure, columns: int = 4) -> None:
    """One legend under the whole figure, with each label once."""
    entries = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)
