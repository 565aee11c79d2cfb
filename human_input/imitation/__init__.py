"""Behavioural cloning and DAgger, for any Gymnasium environment or file of states and actions."""
