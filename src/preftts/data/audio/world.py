"""pyworld and pysptk, imported without their warning about `pkg_resources`."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "pkg_resources is deprecated")
    import pysptk
    import pyworld

__all__ = ["pysptk", "pyworld"]
