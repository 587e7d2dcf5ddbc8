"""Images on disk, as lossless H.264 in MP4."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import needing_extra

PLAYBACK_RATE = 4
"""For media players [Hz]. The true times are stored beside the video."""


def is_video(values: Array) -> bool:
    return values.dtype == np.uint8 and values.ndim == 4 and values.shape[-1] == 3


def write_video(images: Array, file: Path, rate: int = PLAYBACK_RATE, key_interval: int = 250) -> None:
    av, options = _av(), {"qp": "0", "preset": "veryfast", "threads": "1", "g": str(key_interval)}
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264rgb", rate, options)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *images.shape[1:3], "rgb24"
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")))
        container.mux(stream.encode())


def read_video(file: Path) -> Array:
    with _av().open(file) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def read_frames(file: Path, times: Array) -> Array:
    """The frames at these rising times [s] of a video that may hold many episodes."""
    with _av().open(file) as container:
        stream = container.streams.video[0]
        half_frame, images = 0.5 / float(stream.average_rate), None
        container.seek(int(times[0] / stream.time_base), stream=stream)
        done = 0
        for frame in container.decode(stream):
            if (reached := int(np.searchsorted(times, frame.time + half_frame))) > done:
                image = frame.to_ndarray(format="rgb24")
                images = np.empty((len(times), *image.shape), np.uint8) if images is None else images
                images[done:reached], done = image, reached
            if images is not None and done == len(times):
                return images
    raise ValueError(f"the video ends before {times[done]:.2f} s")


def decode_images(files: Iterable[bytes]) -> Array:
    def decode(file: bytes) -> Array:
        with _av().open(io.BytesIO(file)) as container:
            return next(container.decode(video=0)).to_ndarray(format="rgb24")

    return np.stack([decode(file) for file in files])


def _av() -> Any:
    with needing_extra("formats", "An episode with cameras"):
        import av
    return av
