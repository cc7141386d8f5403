"""Where the chapters and the bundled data are, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_BUNDLE = _PACKAGE / "_bundle"

IN_CHECKOUT = not _BUNDLE.is_dir()
ROOT = _PACKAGE.parent if IN_CHECKOUT else _BUNDLE
DATA = ROOT / "data"
