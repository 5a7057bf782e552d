"""Estimators, the method of moments and sufficiency."""
