"""Where one recording ends and the next begins: where the clock restarts, or the episode's number changes."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deftouch.contact.resampling import typical_step
from deftouch.core.arrays import Array
from deftouch.core.errors import DeftouchError
from deftouch.data.mapping import advice, line
from deftouch.data.table import Rows

RESTART_STEPS, RESTART_S = 20, 0.25
"""A clock that goes back by more than both of these, or to its start, has restarted."""
AGES = 86_400.0
"""A first or last stamp this far from the rest was never set [s]."""
MIN_ROWS_PER_RESTART = 10


def episode_spans(
    time: Array, valid: Array, episodes: pa.ChunkedArray | None, rows: Rows, warnings: list[str]
) -> list[slice]:
    """Also marks stray stamps in `time` as unknown."""
    timed = valid & np.isfinite(time)
    if episodes is None and timed.all() and _runs_on(time):
        return [slice(None)]
    used = np.flatnonzero(timed)
    stamps = time if len(used) == len(time) else time[used]
    if len(strays := _stray_stamps(stamps)):
        time[used[strays]] = np.nan
        used = np.delete(used, strays)
        stamps = time[used]
    if not len(used):
        raise DeftouchError("No row has both a time and a force.")
    if lost := int(valid.sum()) - len(used):
        first = rows.place(int((valid & np.isnan(time)).argmax()))
        warnings.append(f"{first}: its time is missing or far from its neighbours'. {lost} such rows are left out.")
    starts = _restarts(stamps)
    if len(starts) > max(len(used) / MIN_ROWS_PER_RESTART, 2):
        raise DeftouchError(
            f"{rows.place(used[starts[0]])} is earlier than the row above, and so are {len(starts) - 1} more. Sort the "
            f"rows by time, or name the clock {advice(line('time', 'clock'))}."
        )
    if episodes is not None:
        starts = np.union1d(starts, changes(episodes, used))
    elif len(starts):
        warnings.append(f"{rows.place(used[starts[0]])}: the clock restarts, so there are {len(starts) + 1} episodes.")
    return [slice(*pair) for pair in pairwise([0, *used[starts].tolist(), len(time)])]


def changes(cells: pa.ChunkedArray, rows: Array) -> Array:
    """Where, among these rows, the value changes. An empty cell carries the one above on."""
    text = cells.cast(pa.string()).combine_chunks()
    filled = pc.fill_null_forward(pc.if_else(pc.is_in(text, pa.array(["", "nan"])), None, text))
    return np.flatnonzero(np.diff(filled.take(rows).dictionary_encode().indices.fill_null(-1).to_numpy())) + 1


def _restarts(time: Array) -> Array:
    """The rows at which the clock begins again. Smaller steps back are samples that arrived out of turn."""
    steps = np.diff(time)
    back = np.flatnonzero(steps < 0)
    if not len(back) or not (steps > 0).any():  # A file may have its newest row first.
        return back[:0]
    step = typical_step(time)
    to_start = (time[back + 1] <= time[0] + step / 2) & (-steps[back] > 1.5 * step)
    return back[to_start | (-steps[back] > max(RESTART_STEPS * step, RESTART_S))] + 1


def _stray_stamps(time: Array) -> Array:
    """The rows whose stamp is far from both neighbours', which follow each other."""
    steps = np.diff(time)
    back = np.flatnonzero(steps < 0)
    near: Array = np.union1d(back, back + 1)
    near = near[(near > 0) & (near < len(steps))]
    ends = np.array([0, len(steps)])[np.abs(steps[[0, -1]]) > AGES] if len(steps) > 2 else back[:0]
    if not len(near):
        return ends
    far, across = max(RESTART_STEPS * typical_step(time), RESTART_S), time[near + 1] - time[near - 1]
    return np.union1d(ends, near[(np.abs(steps[near]) > 2 * far) & (across >= 0) & (across < far)])


def _runs_on(time: Array) -> bool:
    return bool((time[1:] >= time[:-1]).all() and time[-1] - time[0] < AGES)
