import importlib
import pkgutil

import matplotlib
from hypothesis import HealthCheck, settings

from helpers import PACKAGES

matplotlib.use("Agg")

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", max_examples=60, derandomize=True, **_common)
# pytest --hypothesis-profile thorough draws new and many more cases.
settings.register_profile("thorough", max_examples=1500, derandomize=False, **_common)
settings.load_profile("seeded")

# Hypothesis mixes into its draws the constants of whichever local modules are loaded. With all of
# them loaded, the cases of a test do not depend on what its worker has run before.
for _name in PACKAGES:
    for _found in pkgutil.walk_packages(importlib.import_module(_name).__path__, f"{_name}."):
        importlib.import_module(_found.name)


def pytest_make_parametrize_id(val, argname):
    """Name a file's content by its argument. Bytes make long names that workers may differ on."""
    return argname if isinstance(val, bytes) else None
