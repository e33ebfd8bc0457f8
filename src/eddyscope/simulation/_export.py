"""A simulation as files: what the camera saw, what went on inside, and the truth."""

import logging
from pathlib import Path
from typing import Any

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike
from eddyscope.core._simulation import Simulation
from eddyscope.core._versioned import read_json, write_json
from eddyscope.formats import write_field, write_recording
from eddyscope.simulation._camera import record

_log = logging.getLogger(__name__)


def write_simulation(simulation: Simulation, out: PathLike, *, seed: int = 0) -> dict[str, Any]:
    """Write a recording and fields for each frequency. Returns what `simulation.json` holds."""
    folder, results = Path(out), []
    earlier = _listed_files(folder)
    for response, recording in zip(
        simulation.responses, record(simulation, seed=seed), strict=True
    ):
        files = {"recording": f"{response.name}.h5", "source": f"{response.name}_source.vtu"}
        write_recording(recording, folder / files["recording"])
        write_field(simulation.voxels.field(response.source), folder / files["source"])
        series = {"temperature": response.temperature, **response.fields}
        for name, field in series.items():
            if field is not None:
                files[name] = f"{response.name}_{name}.pvd"
                write_field(field, folder / files[name])
        results.append(
            {
                "frequency_khz": response.frequency / 1e3,
                "peak_rise_k": float(response.rise.max()),
                "absorbed_power_w": response.absorbed_power,
                "flux_density_t": response.flux_density,
                "files": files,
            }
        )
    summary = {
        "format_version": 1,
        "scene": simulation.scene.model_dump(mode="json", exclude_none=True),
        "cracks": [crack.truth for crack in simulation.scene.cracks],
        "solver": simulation.solver,
        "quality": simulation.quality,
        "seed": seed,
        "results": results,
        "warnings": [notice.as_json() for notice in simulation.warnings],
    }
    write_json(folder / "simulation.json", summary)
    if stale := sorted(n for n in earlier - _listed_files(folder) if (folder / n).exists()):
        _log.warning("%s still holds an earlier simulation's %s.", folder, ", ".join(stale))
    return summary


def _listed_files(folder: Path) -> set[str]:
    try:
        results = read_json(folder / "simulation.json", newest_version=1)["results"]
        return {name for result in results for name in result["files"].values()}
    except (InputError, KeyError, TypeError):
        return set()
