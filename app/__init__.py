"""Long-term memory for AI agents. Start with `nightfold.connect`.

Every stage is a subpackage of this one, so the names in `__init__.pyi` load only when they are first used.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
