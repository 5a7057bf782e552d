"""Requests, their execution, and their results: what every front end calls."""
