"""An ATI Net F/T, by its RDT stream. Not tried on hardware."""

import socket
import struct
from contextlib import closing, suppress
from http.client import HTTPConnection
from xml.etree import ElementTree

import numpy as np

from deftouch.core.arrays import Array
from deftouch.core.devices import Stopped
from deftouch.core.errors import require_choice

STOP, STREAM = 0, 2
RECORD = np.dtype([("sequence", ">u4"), ("sample", ">u4"), ("status", ">u4"), ("counts", ">i4", 6)])
LATCHED_WARNING, SATURATED = 0x80010000, 0x00020000
POUND, KILOGRAM, INCH = 4.4482216152605, 9.80665, 0.0254
FORCE_UNITS = {"n": 1.0, "kn": 1e3, "lbf": POUND, "klbf": 1e3 * POUND, "kgf": KILOGRAM, "gf": KILOGRAM / 1e3}
TORQUE_UNITS = {
    "nm": 1.0,
    "nmm": 1e-3,
    "knm": 1e3,
    "lbfin": POUND * INCH,
    "lbfft": 12 * POUND * INCH,
    "kgfcm": KILOGRAM / 100,
}
TIMEOUT = 2.0


class NetFT:
    def __init__(self, address: str, port: int = 49152, http_port: int = 80) -> None:
        with closing(HTTPConnection(address, http_port, timeout=TIMEOUT)) as web:
            web.request("GET", "/netftapi2.xml")
            settings = ElementTree.fromstring(web.getresponse().read(1_000_000))
        scales = [_scale(settings, "cfgcpf", "scfgfu", FORCE_UNITS), _scale(settings, "cfgcpt", "scfgtu", TORQUE_UNITS)]
        self._scale = np.repeat(scales, 3)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.connect((address, port))
        self._socket.setblocking(False)
        self._request(STREAM)

    def read_wrenches(self) -> Array:
        packets = []
        with suppress(BlockingIOError):
            while True:
                packets.append(self._socket.recv(65536))
        records = np.frombuffer(b"".join(one for one in packets if not len(one) % RECORD.itemsize), RECORD)
        if status := int(np.bitwise_or.reduce(records["status"][records["status"] != LATCHED_WARNING])):
            cause = "sensor_saturated" if status & SATURATED else "bad_reading"
            raise Stopped(cause, f"The Net F/T reports the status {status:#010x}.")
        return records["counts"] * self._scale

    def close(self) -> None:
        with closing(self._socket):
            self._request(STOP)

    def _request(self, command: int) -> None:
        self._socket.send(struct.pack(">HHI", 0x1234, command, 0))


def _scale(settings: ElementTree.Element, counts_tag: str, unit_tag: str, units: dict[str, float]) -> float:
    unit = "".join(filter(str.isalpha, settings.findtext(f".//{unit_tag}", ""))).lower()
    require_choice("unit of the Net F/T", unit, units)
    return units[unit] / float(settings.findtext(f".//{counts_tag}", ""))


FORCE_SENSORS = {"ati": NetFT}
