"""From files to a stream of training examples: the store, the split and the order."""
