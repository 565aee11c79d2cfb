"""What the scripts in `experiments/` share: flags, start-up and error reporting."""
