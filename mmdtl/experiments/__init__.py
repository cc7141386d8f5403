"""Protocols that return tidy DataFrames. Only here do true target labels meet predictions."""
