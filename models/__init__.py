"""The sampled side: PyMC models and NUTS. It never sees the exact answer."""

import logging
import warnings

# Two notices that come with merely importing PyMC, and that concern nothing we do with it.
warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
logging.getLogger("pytensor.configdefaults").addFilter(lambda r: "g++" not in r.getMessage())
