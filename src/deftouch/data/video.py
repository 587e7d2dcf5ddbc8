"""Images on disk, as lossless H.264 in MP4."""

from pathlib import Path
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import needing_extra

PLAYBACK_RATE = 4
"""For media players [Hz]. The true times are stored beside the video."""


def is_video(values: Array) -> bool:
    return values.dtype == np.uint8 and values.ndim == 4 and values.shape[-1] == 3


def write_video(images: Array, file: Path) -> None:
    av = _av()
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264rgb", PLAYBACK_RATE, {"qp": "0", "preset": "veryfast", "threads": "1"})
        stream.height, stream.width, stream.pix_fmt = *images.shape[1:3], "rgb24"
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")))
        container.mux(stream.encode())


def read_video(file: Path) -> Array:
    with _av().open(file) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def _av() -> Any:
    with needing_extra("vision", "An episode with cameras"):
        import av
    return av
