"""Stamps written as dates or times of day, in any of the usual spellings."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deftouch.core.arrays import Array

ISO_TYPES = (pa.timestamp("ns"), pa.timestamp("ns", "UTC"))
DAY = 86_400 * 10**9
_STAMP = (
    r"^(?P<date>|.*?[^\d:])(?P<first>\d{1,2}):(?P<second>\d\d)(?::(?P<third>\d\d))?(?:[.,:](?P<fraction>\d{1,9})\d*)?"
    r" ?(?P<half>[AaPp][Mm])?(?P<rest>[^:]*|.*[+-]\d\d:\d\d)$"
)


class DateError(ValueError):
    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def nanoseconds_of(text: pa.ChunkedArray) -> Array:
    """The order of day and month is never guessed: only the time that passes matters, and midnight shows itself."""
    for kind in ISO_TYPES:
        with suppress(pa.ArrowInvalid):
            text.slice(0, 1).cast(kind)
            return text.cast(kind).cast(pa.int64()).to_numpy()
    parts = pc.extract_regex(text, _STAMP).combine_chunks()
    if parts.null_count:
        raise DateError(pc.index(parts.is_null(), True).as_py(), "which is no time of day")

    def number(name: str, width: int = 0) -> Array:
        digits = pc.utf8_rpad(parts.field(name), width, "0")
        return pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()

    def given(name: str) -> Array:
        return pc.not_equal(parts.field(name), "").to_numpy(zero_copy_only=False)

    first, half = number("first"), pc.utf8_lower(parts.field("half")).to_numpy(zero_copy_only=False)
    hours = np.where(given("half"), first % 12 + 12 * (half == "pm"), first)
    minutes_first = given("fraction") & ~given("third")  # A spreadsheet shows 26:53.6.
    seconds = np.where(
        minutes_first, first * 60 + number("second"), (hours * 60 + number("second")) * 60 + number("third")
    )
    stamps = seconds * 10**9 + number("fraction", 9)
    cycle, steps = DAY // 24 if minutes_first.all() else DAY, np.diff(stamps)
    wrapped = steps < -0.9 * cycle
    dates = pc.binary_join_element_wise(parts.field("date"), parts.field("rest"), "").dictionary_encode().indices
    # Any other change of date parts two recordings. A day back makes it a restart, whatever the times of day.
    parted = (np.diff(dates.to_numpy()) != 0) & ~wrapped
    return stamps + np.r_[0, (wrapped * cycle - parted * DAY).cumsum()]
