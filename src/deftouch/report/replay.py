"""A simulated trial as data for the page's replay, which draws on a plain canvas."""

from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.pose import Pose


def replay_data(episode: Episode, *, centre: list[float], span: float, cutaway: bool) -> dict[str, Any]:
    poses = episode.streams["true_body_poses"]
    return scene_data(episode.labels["shapes"], centre=centre, span=span, cutaway=cutaway) | {
        "time": poses.time.round(3).tolist(),
        "poses": pose_matrices(poses.values),
        "force": norm(episode.streams["true_force"].values).round(1).tolist(),
    }


def scene_data(shapes: list[dict[str, Any]], *, centre: list[float], span: float, cutaway: bool) -> dict[str, Any]:
    """`centre` and `span` [m] frame the view. A cutaway hides the half of the fixture that faces the viewer."""
    faced = [shape | {"faces": _faces(np.array(shape["points"]))} for shape in shapes]
    return {"shapes": faced, "centre": centre, "span": span, "cutaway": cutaway}


def pose_matrices(vectors: Array) -> list[Any]:
    """(..., 7) poses as rows of twelve."""
    bodies = Pose.from_vector(vectors)
    matrices = np.concatenate([bodies.rotation, bodies.position[..., None]], axis=-1)
    return matrices.reshape(*vectors.shape[:-1], 12).round(5).tolist()


def _faces(points: Array) -> list[dict[str, Any]]:
    hull = ConvexHull(points)
    normals = hull.equations[:, :3].round(2).tolist()
    return [
        {"corners": corners, "normal": normal} for corners, normal in zip(hull.simplices.tolist(), normals, strict=True)
    ]
