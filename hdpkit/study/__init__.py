"""A study's way from config to report, for every kind."""
