"""Reports for programs: JSON and CSV."""

import json
from typing import Any


def json_line(record: dict[str, Any]) -> str:
    """All ASCII, so that it passes any pipe, and names that are not UTF-8 survive."""
    return json.dumps(record, allow_nan=False)
