"""LiDAR sweeps, their poses, and lane boundaries as GeoJSON.

Import from the modules: `sweeps`, `poses`, `geojson`, `argoverse2_logs` and `options`. This file
imports nothing, so that flags can be defined from `options` at no cost.
"""
