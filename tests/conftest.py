import matplotlib
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

matplotlib.use("Agg")

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", max_examples=60, derandomize=True, **_common)
# pytest --hypothesis-profile thorough draws new and many more cases.
settings.register_profile("thorough", max_examples=1500, derandomize=False, **_common)
settings.load_profile("seeded")

# Hypothesis mixes into its draws the constants of whichever local modules are loaded, and has no
# setting against it. The cases of a test would then depend on what its worker had run before.
assert callable(providers._get_local_constants)
providers._get_local_constants = providers.Constants


def pytest_make_parametrize_id(val, argname):
    """Name a file's content by its argument. Bytes make long names that workers may differ on."""
    return argname if isinstance(val, bytes) else None
