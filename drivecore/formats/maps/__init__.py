"""Readers of road maps: one module for each format."""
