"""The forecasting network up to its head."""
