"""From labelled sweeps to a stream of training examples: the labels, the split and the order."""
