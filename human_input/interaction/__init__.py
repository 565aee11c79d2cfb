"""Predicts how another driver answers the robot, and plans against the prediction."""
