"""From the sweeps of a drive to one map in the world frame."""
