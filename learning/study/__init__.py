"""The paper's empirical claims, tested where likelihoods are exact."""
