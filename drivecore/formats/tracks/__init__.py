"""Readers of tracks: one module for each format."""
