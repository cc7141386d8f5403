"""What chapters use to present results, and the pipeline that runs and renders them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
