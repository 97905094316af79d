"""Labels that are one label, spelt in several ways."""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from bicsel.errors import InputError
from bicsel.io.vectors import Labels
from bicsel.support import row_name

_STRAY = " .,;:!?*'\"`\u00b4\u2018\u2019\u201c\u201d"
_MARKUP = re.compile(
    r"\x1b\[[\d;]*m|</?[a-z]+ ?/?>|[\x00\u200b\ufeff]"
).sub  # colour codes, tags and blanks of no width
RARE = 0.1  # of the rows of the commonest spelling


def plain_spelling(label: str) -> str:
    """Without case and markup; and for a word, without marks at its ends. In a code such as A* those mean something."""
    label = " ".join(html.unescape(_MARKUP("", label)).split()) or label
    bare = label.strip(_STRAY) if is_word(label) else label
    return unicodedata.normalize("NFKC", bare).casefold()


def is_word(label: str) -> bool:
    return sum(map(str.isalpha, label)) >= 3


def with_one_spelling(labels: Labels, title: str, notes: list[str]) -> Labels:
    """The commonest. Short codes that are each common may differ by their case alone, as the genotypes Aa and aa do."""
    alike = defaultdict(list)
    for at, level in enumerate(() if labels.declared else labels.levels):
        alike[plain_spelling(level)].append(at)
    if len(alike) in (0, len(labels.levels)):
        return labels
    counts, levels, merged = np.bincount(labels.codes + 1)[1:], list(labels.levels), []
    for key, places in alike.items():
        usual, *others = sorted(places, key=lambda at: -counts[at])
        for at in others if len(key) != 2 or key[0] != key[1] else ():
            if not is_word(key) and counts[at] > max(RARE * counts[usual], 1):
                raise InputError(
                    f"{title} has both {levels[usual]!r} and, in {row_name(labels.first_row(at))}, {levels[at]!r}. "
                    "Spell the label in one way; or if they do differ, name the column in categorical."
                )
            merged.append(f"{levels[at]!r} as {levels[usual]!r}")
            levels[at] = levels[usual]
    if merged:
        notes.append(
            f"In {title[0].lower()}{title[1:]}, read {', '.join(merged[:5])}{', and more' * (len(merged) > 5)}."
        )
    return labels.relabel(levels)


def on_lone_labels(labels: Labels, title: str) -> Iterator[str]:
    """One row's label, among labels that are all common, may be a slip. Only the user can tell."""
    counts = np.bincount(labels.codes + 1)[1:]
    lone, common = np.flatnonzero(counts == 1).tolist(), np.count_nonzero(counts * RARE >= 1)
    if 0 < len(lone) <= 2 <= common == np.count_nonzero(counts > 1):
        cells = " and ".join(f"{labels.levels[at]!r} only in {row_name(labels.first_row(at))}" for at in lone)
        yield f"{title} has {cells}. That makes a level of its own, so correct it if it is a slip."
