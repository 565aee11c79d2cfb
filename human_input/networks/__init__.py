"""The small network behind policies and scorers. Only `fitting` imports TensorFlow."""
