"""MacKay, Frean and Sterne's note."""
