"""Import this before PyMC, and every model is compiled afresh, as it is when a user writes one."""

import os
import tempfile

CACHE = tempfile.TemporaryDirectory()
os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={CACHE.name}"
