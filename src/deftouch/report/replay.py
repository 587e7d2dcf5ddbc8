"""A simulated trial as data for the page's replay, which draws on a plain canvas."""

from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.pose import Pose


def replay_data(episode: Episode, *, centre: list[float], span: float, cutaway: bool) -> dict[str, Any]:
    """`centre` and `span` [m] frame the view. A cutaway hides the half of the fixture that faces the viewer."""
    poses = episode.streams["true_body_poses"]
    bodies = Pose.from_vector(poses.values)
    matrices = np.concatenate([bodies.rotation, bodies.position[..., None]], axis=-1).reshape(
        *poses.values.shape[:2], 12
    )
    return {
        "time": poses.time.round(3).tolist(),
        "poses": matrices.round(5).tolist(),
        "force": norm(episode.streams["true_force"].values).round(1).tolist(),
        "shapes": [shape | {"faces": _faces(np.array(shape["points"]))} for shape in episode.labels["shapes"]],
        "centre": centre,
        "span": span,
        "cutaway": cutaway,
    }


def _faces(points: Array) -> list[dict[str, Any]]:
    hull = ConvexHull(points)
    normals = hull.equations[:, :3].round(2).tolist()
    return [
        {"corners": corners, "normal": normal} for corners, normal in zip(hull.simplices.tolist(), normals, strict=True)
    ]
