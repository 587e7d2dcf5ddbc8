"""The statistics by which LeRobot's policies normalise each feature."""

import numpy as np

from deftouch.core.arrays import Array

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
KEPT_ROWS = 20_000
IMAGE_SAMPLES = 20


class Statistics:
    """Of one feature, over its last axis. The quantiles are from an even sample, and the rest are exact."""

    def __init__(self, *, of_images: bool) -> None:
        self._of_images = of_images
        self._episodes: list[dict[str, Array]] = []
        self._sample: list[Array] = []
        self._stride, self._seen = 1, 0

    def add(self, values: Array) -> dict[str, list]:
        """Returns that episode's own."""
        count = len(values)
        if self._of_images:
            values = values[:: max(count // IMAGE_SAMPLES, 1), ::4, ::4] / 255.0
        rows = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1).astype(float)
        own = {"min": rows.min(axis=0), "max": rows.max(axis=0), "mean": rows.mean(axis=0), "std": rows.std(axis=0)}
        self._episodes.append(own | {"count": np.array(count)})
        # A stride that is a power of two would always meet the same cells of a map, so the rows are shuffled first.
        some = rows[np.random.default_rng(0).permutation(len(rows))[:: self._stride]]
        self._sample.append(some)
        self._seen += len(some)
        while self._seen > 2 * KEPT_ROWS:
            self._sample = [np.concatenate(self._sample)[::2]]
            self._stride, self._seen = 2 * self._stride, len(self._sample[0])
        return self._listed(own, rows[:: len(rows) // KEPT_ROWS | 1], count)

    def overall(self) -> dict[str, list]:
        each = {name: np.array([one[name] for one in self._episodes]) for name in self._episodes[0]}
        mean = np.average(each["mean"], axis=0, weights=each["count"])
        variance = np.average(each["std"] ** 2 + (each["mean"] - mean) ** 2, axis=0, weights=each["count"])
        pooled = {"min": each["min"].min(axis=0), "max": each["max"].max(axis=0), "mean": mean, "std": variance**0.5}
        return self._listed(pooled, np.concatenate(self._sample), int(each["count"].sum()))

    def _listed(self, moments: dict[str, Array], sample: Array, count: int) -> dict[str, list]:
        moments = moments | dict(zip(QUANTILES, np.quantile(sample, list(QUANTILES.values()), axis=0), strict=True))
        shape = (3, 1, 1) if self._of_images else (-1,)
        return {name: values.reshape(shape).tolist() for name, values in moments.items()} | {"count": [count]}
