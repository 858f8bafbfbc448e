"""Embeddings of the class descriptions."""

import numpy as np

from aeroact.project import paths
from aeroact.project.stage import stage
from aeroact.text.descriptions import ClassDescriptions
from aeroact.text.encoders import embed_classes
from aeroact.utils.files import write_atomically
from aeroact.utils.system import get_cache_directory

with stage() as params:
    embeddings = embed_classes(ClassDescriptions.read(paths.CLASSES), params.text, get_cache_directory() / "text")
    with write_atomically(paths.TEXT) as draft:
        np.save(draft, embeddings)
