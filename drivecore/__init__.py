"""What the models share: scenes, file formats, storage and the training loop."""
