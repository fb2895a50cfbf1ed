"""The names that pandas' column labels get, in a frame and in a call alike."""

import datetime


def label_text(label: object) -> str:
    """Times are written as the engine writes them, and the levels of a label are joined by `_`."""
    if isinstance(label, tuple):
        return "_".join(label_text(part) for part in label if part != "")
    return label.isoformat() if isinstance(label, datetime.date | datetime.time) else str(label)
