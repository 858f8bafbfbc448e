"""The clips that must stay in one split: copies of a video, chapters of a recording, and the clips of a subject."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from aeroact.datasets.manifest import Span

type Groups = dict[str, str]  # a group id by clip name

# The capturing groups identify the recording. Names such as DJI_0001 and DJI_0002 do not show whether they continue it.
_CHAPTER_PATTERNS = (
    r"(G[HXS])\d\d(\d{4})",  # GoPro since HERO6: GH010041, GH020041
    r"(?:GOPR|GP\d\d)(\d{4})",  # earlier GoPros: GOPR0041, GP010041
    r"(?-i:(G[HX][A-Z]{2}))\d{4}",  # GoPro's looping mode: GHAA0001, GHAA0002
    r"(DJI_\d{4})_\d{3}",  # DJI_0041_001, DJI_0041_002
)
_CHAPTER_NAME = re.compile(rf"(?<![a-z\d])(?:{'|'.join(_CHAPTER_PATTERNS)})(?![a-z\d])(?=[^/]*$)", re.IGNORECASE)


def group_by_recording(fingerprints: dict[str, str]) -> Groups:
    """Return `fingerprints`, by clip name, with each chapter's replaced by that of its recording's first chapter."""
    return _merge_groups(fingerprints, _link_chapters(fingerprints))


def group_by_subject(spans: list[Span], recordings: Groups) -> Groups:
    """Return the connected components of `recordings` and the subjects of `spans`, as a video can show two subjects."""
    links = ((recordings[span.clip], f"subject {span.subject}") for span in spans if span.subject)
    return _merge_groups(recordings, links)


def _link_chapters(fingerprints: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the fingerprint of each chapter in `fingerprints`, and that of its recording's first chapter."""
    chapters_by_recording = defaultdict(list)
    for clip, fingerprint in fingerprints.items():
        if match := _CHAPTER_NAME.search(clip):
            recording = tuple(part and part.upper() for part in match.groups())
            chapters_by_recording[recording].append((match[0].upper(), clip[: match.start()], fingerprint))
    for chapters in chapters_by_recording.values():
        # Chapters can be in different class directories. But if different files have one chapter name, several cameras
        # or cards have used the number, and only the path before the name separates their recordings.
        is_number_reused = len({(name, x) for name, _, x in chapters}) > len({name for name, _, _ in chapters})
        first_chapters: dict[str, str] = {}
        for _, prefix, fingerprint in sorted(chapters):
            yield fingerprint, first_chapters.setdefault(prefix if is_number_reused else "", fingerprint)


def _merge_groups(groups: Groups, links: Iterable[tuple[str, str]]) -> Groups:
    """Return `groups` with the first id of each pair in `links` merged into the second (union-find)."""
    parents: dict[str, str] = {}

    def find_root(node: str) -> str:
        while node in parents:
            node = parents[node]
        return node

    for child, parent in links:
        if (root := find_root(child)) != (new_root := find_root(parent)):
            parents[root] = new_root
    return {clip: find_root(group) for clip, group in groups.items()}
