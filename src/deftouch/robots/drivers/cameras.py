"""RealSense and USB cameras, as square images of the middle of their view. Not tried on hardware."""

import sys
from typing import Any

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.errors import needing_extra, require_range
from deftouch.core.signals import IMAGE_SIZE

WIDTH, HEIGHT, TIMEOUT_MS = 640, 480, 5000
SIZE_RANGE = (32, 480)


class RealSense:
    def __init__(self, serial: str, rate_hz: int = 30, size: int = IMAGE_SIZE) -> None:
        require_range("size", size, *SIZE_RANGE)
        with needing_extra("realsense", "The RealSense driver"):
            import av
            import pyrealsense2 as sdk
        self._size, self._frame_of = size, av.VideoFrame.from_ndarray
        config = sdk.config()
        config.enable_device(serial)
        config.enable_stream(sdk.stream.color, WIDTH, HEIGHT, sdk.format.rgb8, rate_hz)
        self._pipeline = sdk.pipeline()
        self._pipeline.start(config)

    def read_frame(self) -> Array:
        pixels = np.asarray(self._pipeline.wait_for_frames(TIMEOUT_MS).get_color_frame().get_data())
        return _square(self._frame_of(pixels, "rgb24"), self._size)

    def close(self) -> None:
        self._pipeline.stop()


class UsbCamera:
    """`device` is such as /dev/video0 on Linux, and 0 on macOS. `backend` is FFmpeg's name for how it is read."""

    def __init__(self, device: str, rate_hz: int = 30, size: int = IMAGE_SIZE, backend: str = "") -> None:
        require_range("size", size, *SIZE_RANGE)
        with needing_extra("formats", "A USB camera"):
            import av
        backend = backend or ("avfoundation" if sys.platform == "darwin" else "v4l2")
        options = {"framerate": str(rate_hz), "video_size": f"{WIDTH}x{HEIGHT}"}
        self._size, self._container = size, av.open(device, format=backend, options=options)
        self._frames = self._container.decode(video=0)

    def read_frame(self) -> Array:
        return _square(next(self._frames), self._size)

    def close(self) -> None:
        self._container.close()


def _square(frame: Any, size: int) -> Array:
    width, height = (round(side * size / min(frame.width, frame.height)) for side in (frame.width, frame.height))
    image = frame.reformat(width, height, "rgb24", interpolation="AREA").to_ndarray()
    top, left = (height - size) // 2, (width - size) // 2
    return image[top : top + size, left : left + size]


CAMERAS = {"realsense": RealSense, "usb": UsbCamera}
