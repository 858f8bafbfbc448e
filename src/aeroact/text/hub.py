"""Loading models from the Hugging Face Hub, quietly and without network access once they are cached."""

import logging
import warnings
from collections.abc import Callable

from aeroact.errors import AeroactError, summarise_error


def load_pretrained[T](load: Callable[[], T], description: str, advice: str) -> T:
    """Return the result of `load`, or raise an `AeroactError` that names the model's `description` and gives `advice`.

    `load` runs offline first, because the Hub client otherwise requests the latest revision of a cached model. Logging
    is disabled meanwhile, because the libraries log a cache miss as an error.
    """
    from huggingface_hub import constants
    from huggingface_hub.utils.tqdm import enable_progress_bars
    from transformers.utils import logging as transformers_logging

    was_offline, disabled_level = constants.HF_HUB_OFFLINE, logging.root.manager.disable
    try:
        logging.disable()
        with warnings.catch_warnings(action="ignore"):
            transformers_logging.set_verbosity_error()
            transformers_logging.disable_progress_bar()
            enable_progress_bars()  # of downloads, which are shown on a terminal only
            for is_offline in [True] if was_offline else [True, False]:
                constants.HF_HUB_OFFLINE = is_offline
                try:
                    return load()
                except Exception as error:  # each library has its own exception types
                    cause = summarise_error(error)
    finally:
        constants.HF_HUB_OFFLINE = was_offline
        logging.disable(disabled_level)
    raise AeroactError(f"cannot load {description}: {cause}; {advice}")
