"""The paper's experiments: what each kind of context adds, and how the heads compare."""
