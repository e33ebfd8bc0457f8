"""A simulation as files: what the camera saw, what went on inside, and the truth."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from eddyscope.core._files import PathLike, write_json
from eddyscope.core._simulation import Simulation
from eddyscope.formats import write_field, write_recording
from eddyscope.simulation._camera import record


def write_simulation(simulation: Simulation, out: PathLike, *, seed: int = 0) -> dict[str, Any]:
    """Write a recording and fields for each frequency. Returns what `simulation.json` holds."""
    folder, results = Path(out), []
    for response, recording in zip(
        simulation.responses, record(simulation, seed=seed), strict=True
    ):
        files = {"recording": f"{response.name}.h5", "source": f"{response.name}_source.vtu"}
        write_recording(recording, folder / files["recording"])
        write_field(simulation.voxels.field(response.source), folder / files["source"])
        if response.temperature is not None:
            files["temperature"] = f"{response.name}_temperature.vtu"
            write_field(response.temperature, folder / files["temperature"])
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
        "seed": seed,
        "results": results,
        "warnings": [asdict(notice) for notice in simulation.warnings],
    }
    write_json(folder / "simulation.json", summary)
    return summary
