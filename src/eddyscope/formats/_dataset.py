"""A dataset: `manifest.json`, and one HDF5 file per specimen."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, overload

import h5py

from eddyscope.core._errors import InputError
from eddyscope.core._files import PathLike, check_version, read_json, replacing
from eddyscope.core._scene import Scene
from eddyscope.core._simulation import Notice, Response, Simulation, Voxels
from eddyscope.core._study import Study

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def manifest(study: Study) -> dict[str, Any]:
    """The count is left out: specimens do not depend on it, so a dataset can grow."""
    content = study.model_dump(mode="json", exclude={"count"})
    return {"format_version": FORMAT_VERSION, "kind": "dataset", "study": content}


def specimen_path(folder: Path, index: int) -> Path:
    return folder / f"specimen{index:06d}.h5"


def write_specimen(path: Path, simulation: Simulation) -> None:
    with replacing(path) as partial, h5py.File(partial, "w", track_order=True) as file:
        file.attrs.update(
            kind="specimen",
            format_version=FORMAT_VERSION,
            scene=simulation.scene.model_dump_json(),
            warnings=json.dumps([asdict(notice) for notice in simulation.warnings]),
            layer_depths_m=simulation.voxels.depths,
        )
        for response in simulation.responses:
            group = file.create_group(response.name)
            group.attrs.update(
                frequency_hz=response.frequency,
                absorbed_power_w=response.absorbed_power,
                flux_density_t=response.flux_density,
            )
            for name, values in [("rise_k", response.rise), ("source_w_m3", response.source)]:
                group.create_dataset(name, data=values, compression="gzip", shuffle=True)


def read_specimen(path: Path) -> Simulation:
    try:
        with h5py.File(path) as file:
            check_version(path, file.attrs["format_version"], FORMAT_VERSION)
            scene = Scene.checked(json.loads(file.attrs["scene"]), source=path)
            return Simulation(
                scene=scene,
                voxels=Voxels(scene.camera, file.attrs["layer_depths_m"]),
                responses=tuple(
                    Response(
                        frequency=float(group.attrs["frequency_hz"]),
                        rise=group["rise_k"][:],
                        source=group["source_w_m3"][:],
                        absorbed_power=float(group.attrs["absorbed_power_w"]),
                        flux_density=float(group.attrs["flux_density_t"]),
                    )
                    for group in file.values()
                ),
                warnings=tuple(Notice(**notice) for notice in json.loads(file.attrs["warnings"])),
            )
    except (OSError, KeyError):
        raise InputError(
            f"{path} is damaged.\nDelete it and run the command that made the dataset again."
        ) from None


class Dataset(Sequence[Simulation]):
    """The specimens of a folder that `generate` wrote, read as they are asked for."""

    def __init__(self, folder: PathLike):
        self.folder = Path(folder)
        if not (self.folder / MANIFEST).exists():
            raise InputError(
                f"{folder} is not a dataset: it has no {MANIFEST}.\n"
                "Name a folder that `eddyscope generate` wrote."
            )
        content = read_json(self.folder / MANIFEST, newest_version=FORMAT_VERSION)
        self.paths = sorted(self.folder.glob("specimen*.h5"))
        self.study = Study.checked(
            content.get("study", {}) | {"count": max(len(self.paths), 1)}, source=folder
        )

    def __len__(self) -> int:
        return len(self.paths)

    @overload
    def __getitem__(self, index: int) -> Simulation: ...

    @overload
    def __getitem__(self, index: slice) -> list[Simulation]: ...

    def __getitem__(self, index: int | slice) -> Simulation | list[Simulation]:
        if isinstance(index, slice):
            return [read_specimen(path) for path in self.paths[index]]
        return read_specimen(self.paths[index])
