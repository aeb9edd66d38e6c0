"""Forecasts that someone has issued: reading and fetching them, and using them as guidance."""
