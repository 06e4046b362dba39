import matplotlib
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", max_examples=60, derandomize=True, **_common)
# pytest --hypothesis-profile thorough draws new and many more cases.
settings.register_profile("thorough", max_examples=1500, derandomize=False, **_common)
settings.load_profile("seeded")
