"""Learning from people: cloning, DAgger, inverse RL, other drivers, and fleet supervision."""


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import metadata

    return metadata.version("rotr-tf")
