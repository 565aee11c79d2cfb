"""One small driving world: batched, differentiable and seeded, with a planner as its expert."""
