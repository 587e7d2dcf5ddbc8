"""Plots of recorded trials."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from plotly import graph_objects as go

from deftouch.core.arrays import Array, norm
from deftouch.core.episode import Episode
from deftouch.core.signals import CONTEXT_NAMES

COLOURS = ("#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#555555")


def prompted_against_executed(profiles: Mapping[str, tuple[Array, Array]]) -> dict[str, Any]:
    """Each name's prompted and executed force, over the stroke's normalised time."""
    figure = _figure("Share of the stroke [%]", "Force [N]")
    for (name, (prompted, executed)), colour in zip(profiles.items(), COLOURS, strict=False):
        for force, look in (
            (prompted, {"name": f"{name} prompt", "line": {"dash": "dot", "width": 1.5}, "showlegend": False}),
            (executed, {"name": name, "line": {"width": 3}}),
        ):
            share = np.linspace(0, 100, len(force))
            figure.add_scatter(x=share, y=force, mode="lines", legendgroup=name, line_color=colour, **look)
    return _plain(figure.update_yaxes(rangemode="tozero"))


def insertion_force(episode: Episode) -> dict[str, Any]:
    figure, wrench = _figure("Time [s]", "Force [N], height [mm]"), episode.streams["wrench"]
    curves = {
        "force along the axis": wrench.values[:, 2],
        "sideways force": norm(wrench.values[:, :2]),
        "tip above the mouth": episode.streams["true_tip"].values[:, 2] * 1e3,
    }
    for (name, values), colour in zip(curves.items(), (COLOURS[0], COLOURS[2], COLOURS[5]), strict=True):
        figure.add_scatter(x=wrench.time, y=values, name=name, line={"color": colour})
    return _plain(figure)


def real_against_simulated(forces: Mapping[str, Array]) -> dict[str, Any]:
    figure = _figure("Time [s]", "Force [N]")
    lines = {
        "usual": ("simulated, as usual", {"color": "#999999", "width": 1, "dash": "dot"}),
        "calibrated": ("simulated, calibrated", {"color": COLOURS[2], "width": 2}),
        "real": ("logged", {"color": COLOURS[0], "width": 2}),
    }
    for key, (name, line) in lines.items():
        figure.add_scatter(x=forces["time"], y=forces[key], name=name, mode="lines", line=line)
    return _plain(figure.update_yaxes(rangemode="tozero"))


def inferred_context(episode: Episode) -> dict[str, Any]:
    figure, context = _figure("Time [s]", ""), episode.streams["context"]
    rows = np.vstack([context.values.T, episode.streams["seated"].values])
    names = [name.replace("_", " ") for name in (*CONTEXT_NAMES, "seated")]
    figure.add_heatmap(x=context.time, y=names, z=rows, zmin=-1, zmax=1, colorscale="RdBu", colorbar={"thickness": 10})
    return _plain(figure.update_yaxes(autorange="reversed"))


def _figure(x_title: str, y_title: str) -> go.Figure:
    axis = {"gridcolor": "#e8e8e8", "zerolinecolor": "#cccccc", "automargin": True}
    layout = {
        "template": "none",
        "font": {"family": "system-ui, sans-serif"},
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0},
        "xaxis": axis | {"title": x_title},
        "yaxis": axis | {"title": y_title},
    }
    return go.Figure(layout=layout)


def _plain(figure: go.Figure) -> dict[str, Any]:
    return json.loads(figure.to_json())
