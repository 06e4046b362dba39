"""MacKay, Frean and Sterne's questions: which distributions an RBM can have."""
