"""The annotator in the loop: a person adds starts and deletes lines, and the model draws."""
