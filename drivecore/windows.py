"""What the interactive commands need of the machine."""

from drivecore.errors import UserError


def require_screen(alternative: str) -> None:
    """Raises `UserError` if matplotlib cannot open a window, and says what works without one."""
    from matplotlib import backends, pyplot

    if backends.backend_registry.resolve_backend(pyplot.get_backend())[1] is None:
        cause = "no window can be opened: that needs a display and Tk or Qt (`pip install PySide6`)"
        raise UserError(f"{cause}. {alternative}")
