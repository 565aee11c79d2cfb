"""Pictures and animations of sweeps, attention and maps. They need no screen and no TensorFlow."""
