"""The saved model: plain data, and its float evaluation."""
