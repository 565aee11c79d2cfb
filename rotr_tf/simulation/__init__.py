"""Simulated traffic in generated places, as a tracker would record it.

A scene passes through these modules in order. `generate` is the entry point.

1. The place: `layouts` draws a `plan`, `network` works out its junctions, and `rules` their
   priorities and lights. `open_ground` has no roads.
2. Who goes where: `demand` sends `drivers` along `routes`; `footways` and `open_ground` give
   `walkers` their itineraries.
3. Movement: `engine` steps `driving` (`sight`, `pedals`, `giving_way`, `steering`) and `walking`.
4. The recording: `tracker` and its `faults`, and `maps` from a `survey`.
"""
