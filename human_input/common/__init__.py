"""What the learners share: a small network, its training loop, charts and results."""
