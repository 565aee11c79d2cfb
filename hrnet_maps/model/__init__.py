"""The network: the supplement's blocks, the backbone, and the two recurrent networks."""
