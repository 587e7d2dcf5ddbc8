"""Which episodes may prompt which (section III-B): those of one behaviour or, without labels, of like contact."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from deftouch.contact.prompt import Prompt
from deftouch.contact.stroke import over_normalised_time
from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError

HELD_OUT_EVERY = 20
NEIGHBOURS = 2
UNLIKE = 0.12
"""Forces that differ by more than this share ask for something else. An episode with no like prompts itself."""
PROFILE_POINTS = 16


class Pairing(NamedTuple):
    partners: dict[int, list[int]]
    held_out: list[list[int]]
    """Groups that prompt each other, and nothing else."""
    by_label: bool


def contact_signature(prompt: Prompt, task: str) -> Array:
    """A point that lies near those of like demonstrations. Forces count in proportion."""
    if task == "wipe":
        force = gaussian_filter1d(prompt.force, max(len(prompt.force) / PROFILE_POINTS / 2, 0.1))
        return np.log(over_normalised_time(force, PROFILE_POINTS) + 1.0)
    if task == "turn":
        return np.array([np.log(prompt.demands["turning_force_n"] + 3.0), 2 * prompt.angle])
    return np.log([prompt.demands["hardest_force_n"] + 1.0])


def pair(behaviours: Sequence[str | None], signatures: Array) -> Pairing:
    """Labels are used where two or more are each shared. One label for all says nothing of how to press."""
    if len(behaviours) < 2:
        raise DeftouchError("Training needs two or more episodes that differ: one to prompt and one to copy.")
    labelled = defaultdict(list)
    for index, behaviour in enumerate(behaviours):
        labelled[behaviour].append(index)
    groups = [group for behaviour, group in labelled.items() if behaviour is not None and len(group) > 1]
    groups = groups if len(groups) > 1 else []
    partners = {index: [other for other in group if other != index] for group in groups for index in group}
    held_out = groups[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]

    rest = [index for index in range(len(behaviours)) if index not in partners]
    spared = rest[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]
    unseen = {*spared, *(index for group in held_out for index in group)}
    training = np.array([index for index in range(len(behaviours)) if index not in unseen])
    if rest:
        gaps, nearest = KDTree(signatures[training]).query(signatures[rest], min(NEIGHBOURS + 1, len(training)))
        for index, near, alike in zip(rest, training[nearest], gaps < UNLIKE * signatures.shape[1] ** 0.5, strict=True):
            partners[index] = [other for other in near[alike].tolist() if other != index][:NEIGHBOURS] or [index]
    return Pairing(partners, held_out + [[index] for index in spared], bool(groups))
