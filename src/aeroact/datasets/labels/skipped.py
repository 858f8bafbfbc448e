"""The warning that names what a dataset reader leaves out."""

import logging
from collections.abc import Collection

logger = logging.getLogger(__name__)


def warn_skipped(source: object, reason: str, names: Collection[str], max_count: int = 5) -> None:
    """Log one line about `source` with `reason` and the first `max_count` of `names`, unless there are none."""
    if names:
        remainder = f" and {len(names) - max_count} more" if len(names) > max_count else ""
        logger.warning("%s: %s: %s%s", source, reason, ", ".join(list(names)[:max_count]), remainder)
