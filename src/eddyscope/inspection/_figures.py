"""The report's pictures, as PNG data addresses."""

import base64
import io
import math
from typing import Any

import numpy as np
import scipy.ndimage
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eddyscope.core._field import Field
from eddyscope.core._settings import MM
from eddyscope.inspection._detect import THRESHOLD_DEG
from eddyscope.inspection._findings import Indication, Inspection

_MARK = "#19d3f3"
_OUTLINED = [patheffects.withStroke(linewidth=2.5, foreground="black")]


_Panel = tuple[str, Any, str, dict[str, Any]]  # a title, an image, its unit and its colours


def overview(inspection: Inspection) -> str:
    evidence = inspection._evidence
    limit = max(np.abs(evidence.contrast).max(), 2 * THRESHOLD_DEG)
    panels: list[_Panel] = [
        *(
            (title, image, evidence.rise_unit, {"cmap": "inferno"})
            for title, image in evidence.images.items()
        ),
        (
            "Phase contrast",
            evidence.contrast,
            "degrees",
            {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit},
        ),
    ]
    return _marked(panels, inspection)


def processed(inspection: Inspection) -> str:
    """A few wild pixels do not set the range of these."""
    panels: list[_Panel] = []
    for title, (image, unit) in inspection._evidence.processed.items():
        low, high = np.quantile(image, [0.002, 0.998])
        panels.append((title, image, unit, {"cmap": "gray", "vmin": low, "vmax": high}))
    return _marked(panels, inspection)


def _marked(panels: list[_Panel], inspection: Inspection) -> str:
    """Three to a row, with each indication's trace."""
    (height, width), count = inspection._evidence.contrast.shape, math.ceil(len(panels) / 3)
    size = 10.5, count * (1.9 + 2.9 * min(height / width, 1.5))
    figure = Figure(figsize=size, layout="constrained")
    for place, (title, image, unit, colours) in enumerate(panels, start=1):
        axes = figure.add_subplot(count, 3, place)
        shown = axes.imshow(image, **colours)
        figure.colorbar(shown, label=unit, location="bottom", shrink=0.8, ticks=MaxNLocator(4))
        axes.set(title=title, xlabel="column", ylabel="row")
        axes.autoscale(False)
        for indication in inspection.indications:
            rows, columns = np.transpose(indication.trace_px)
            axes.plot(columns, rows, "o:", color=_MARK, markerfacecolor="none", linewidth=1)
            axes.annotate(
                str(indication.id),
                (columns[np.argmin(rows)], rows.min()),
                xytext=(7, 0),
                textcoords="offset points",
                color="white",
                weight="bold",
                path_effects=_OUTLINED,
            )
    return _address(figure)


def detail(inspection: Inspection, indication: Indication) -> str:
    evidence, source = inspection._evidence, inspection.source
    sized = source is not None and indication.depth_mm is not None
    figure = Figure(figsize=(10 if sized else 5, 3.3), layout="constrained")
    axes = figure.subplots(1, 1 + sized, squeeze=False, width_ratios=[1, 1.5][: 1 + sized])[0]
    on, beside = evidence.curves[indication.id - 1]
    axes[0].plot(evidence.times, on, color="#b3261e", label="on the indication")
    axes[0].plot(evidence.times, beside, color="#555555", label="around it")
    axes[0].set(
        title="Heating and cooling",
        xlabel="seconds from the pulse's start",
        ylabel=f"rise ({evidence.rise_unit})",
    )
    axes[0].legend(frameon=False)
    if sized and source is not None:
        _section(figure, axes[1], source, indication)
    return _address(figure)


def _section(figure: Figure, axes: Axes, source: Field, found: Indication) -> None:
    """The source across the crack, averaged along its trace, under the estimate."""
    assert source.grid_shape and source.weights is not None and found.depth_interval_mm
    assert found.depth_mm and found.slant_length_mm and found.dip_direction_deg is not None
    pixel = float(source.points[1, 0] - source.points[0, 0])
    thickness = source.weights.reshape(source.grid_shape)[:, 0, 0] / pixel**2
    depths = np.r_[0, np.cumsum(thickness)] / MM
    run = math.sqrt(max(found.slant_length_mm**2 - found.depth_mm**2, 0))

    edges = np.arange(-5, 10.01, 0.25)
    angle = math.radians(found.dip_direction_deg)
    step = np.array([-math.sin(angle), math.cos(angle)]) * MM / pixel
    places = np.linspace(*found.trace_px, 32)[:, None] + np.outer(
        (edges[1:] + edges[:-1]) / 2, step
    )
    layers = source.values["heat_source"].reshape(source.grid_shape)
    section = [
        scipy.ndimage.map_coordinates(layer, places.T, order=1, cval=np.nan).mean(axis=1)
        for layer in layers
    ]
    image = axes.pcolormesh(
        edges, depths, np.array(section) / 1e9, cmap="inferno", norm=PowerNorm(0.5, vmin=0)
    )
    figure.colorbar(image, label="W/mm³", shrink=0.85)

    low, high = found.depth_interval_mm
    axes.plot([0, run], [0, found.depth_mm], color=_MARK, label="estimated crack")
    bounds = [low] if high is None else [low, high]
    axes.hlines(
        bounds,
        edges[0],
        edges[-1],
        colors="white",
        linestyles="dashed",
        linewidth=0.8,
        label="deeper than" if high is None else "90% interval of depth",
    )
    axes.set(
        title="Reconstructed heat source, across the crack",
        xlabel=f"mm towards {found.dip_direction_deg:.0f}°",
        ylabel="depth (mm)",
        ylim=(depths[-1], 0),
        aspect="equal",
        facecolor="#333333",
    )
    axes.legend(
        loc="lower left", labelcolor="white", facecolor="black", edgecolor="none", fontsize=8
    )


def _address(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
