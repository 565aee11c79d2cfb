"""Simulated traffic on generated roads, as a tracker would record it.

A scene passes through these modules in order: `layouts` (a road plan), `network` (SUMO's lanes),
`demand` and `drivers` (who drives where), `engine` (SUMO's run), `motion` (smooth, individual
movement), `parking`, `tracker` (what a sensor sees) and `maps`. `generate` is the entry point.
"""
