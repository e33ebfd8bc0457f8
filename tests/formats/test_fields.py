import json
from dataclasses import replace

import numpy as np
import pytest
import pyvista
from hypothesis import given
from hypothesis import strategies as st

from eddyscope.core import Field, InputError
from eddyscope.core._field import Cells
from eddyscope.formats import read_field, write_field
from eddyscope.formats._labels import holding

NAMES = st.sampled_from(["p", "points", "温度 ü", "a/b <c>", "file"])


@st.composite
def fields(draw):
    random = np.random.default_rng(draw(st.integers(0, 9)))
    times = draw(st.none() | st.sampled_from([np.array([0.1]), np.array([0, 1 / 3, 2e13])]))
    values, changing = {}, []
    for name in draw(st.lists(NAMES, unique=True, max_size=3)):
        changing += [name] * (timed := times is not None and draw(st.booleans()))
        shape = (
            6,
            *([len(times)] if timed else []),
            *draw(st.sampled_from([(), (1,), (3,), (2, 2)])),
        )
        array = random.normal(0, 100, shape).astype(draw(st.sampled_from(["f4", "f8", "i4"])))
        values[name] = np.where(array > 100, np.nan, array) if array.dtype.kind == "f" else array
    meshed = draw(st.booleans())
    return Field(
        points=random.random((6, draw(st.integers(1, 3)))),
        values=values,
        units=dict.fromkeys(values, "W/m²"),
        times=times,
        changing=tuple(changing),
        weights=draw(st.sampled_from([None, random.random(6)])),
        grid_shape=draw(st.sampled_from([None, (2, 3)])),
        cells=Cells(np.array([3, 0, 1, 2, 2, 4, 5]), np.array([5, 3], "u1")) if meshed else None,
        cell_values={"p": random.random(2)} if meshed else {},
        constants=draw(st.sampled_from([{}, {"khz": np.array([25.0])}])),
    )


def plain(field):
    return vars(field) | {
        "cells": field.cells and vars(field.cells),
        "changing": set(field.changing),
    }


@given(fields(), st.sampled_from([".vtu", ".VTK", ".npz", ".pvd"]))
def test_a_field_survives_a_round_trip(tmp_path_factory, field, suffix):
    write_field(field, path := tmp_path_factory.mktemp("trip") / f"é 1{suffix}")
    reread = read_field(path)
    np.testing.assert_equal(plain(reread), plain(field))
    assert {n: a.shape for n, a in reread.values.items()} == {
        n: a.shape for n, a in field.values.items()
    }


def comsol_vtu(path, *names):
    arrays = "".join(
        f'<DataArray type="Float64" Name="{name}" Format="ascii">{n} {n} {n + 0.5}</DataArray>'
        for n, name in enumerate(names)
    )
    path.write_text(
        '<?xml version="1.0"?><VTKFile type="UnstructuredGrid" version="0.1"><UnstructuredGrid>'
        f'<Piece NumberOfPoints="3" NumberOfCells="1"><PointData>{arrays}</PointData><CellData/>'
        '<Points><DataArray type="Float64" NumberOfComponents="3" Format="ascii">0 0 0 3 0 0 0 3 0'
        '</DataArray></Points><Cells><DataArray type="Int32" Name="connectivity" Format="ascii">'
        '0 1 2</DataArray><DataArray type="Int32" Name="offsets" Format="ascii">3</DataArray>'
        '<DataArray type="UInt8" Name="types" Format="ascii">5</DataArray></Cells></Piece>'
        "</UnstructuredGrid></VTKFile>"
    )
    return path


def test_comsols_times_are_sorted_as_numbers_and_one_can_be_named(run, tmp_path):
    names = [f"&#28201;&#24230;_@_t={time}" for time in ("3E13", "10", "2")]
    field = read_field(path := comsol_vtu(tmp_path / "a.vtu", *names, "Qrh"))
    assert (field.values["温度"][0].tolist(), field.changing) == ([2, 1, 0], ("温度",))
    assert holding(field, ["温度_@_t=10"]).values["温度_@_t=10"].tolist() == [1, 1, 1.5]
    summary = json.loads(run("info", path, "--json").out)
    assert (summary["arrays"], summary["times"]) == (["温度", "Qrh"], [2, 10, 3e13])


def test_arrays_that_share_a_name_and_counts_beyond_the_file_are_refused(tmp_path):
    with pytest.raises(InputError, match="2 arrays named 'T'"):
        read_field(path := comsol_vtu(tmp_path / "a.vtu", "T", "&#84;"))
    path.write_text(
        comsol_vtu(path, "T")
        .read_text(encoding="utf-8")
        .replace('Points="3"', f'Points="{10**11}"')
    )
    with pytest.raises(InputError, match="declares more than it holds"):
        read_field(path)


@pytest.mark.parametrize("name", ["a.vtu", "a.vtp", "a.vtk"])
@pytest.mark.parametrize("binary", [False, True])
def test_each_encoding_is_read_whole_or_not_at_all(tmp_path, name, binary):
    mesh = pyvista.Sphere(theta_resolution=9, phi_resolution=9)
    mesh.cell_data["height"] = mesh.cell_centers().points[:, 2]
    (mesh if name == "a.vtp" else mesh.cast_to_unstructured_grid()).save(
        tmp_path / name, binary=binary
    )
    at_cells = holding(read_field(tmp_path / name), ["height"])
    np.testing.assert_allclose(at_cells.values["height"], at_cells.points[:, 2], atol=1e-5)
    whole = (tmp_path / name).read_bytes()
    for share in (0.3, 0.5, 0.95):
        (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match=name):
            read_field(tmp_path / name)


def test_a_mesh_that_changes_in_time_is_kept_whole_or_refused(run, tmp_path):
    steps = tuple(Field(points=np.eye(3)[:n], values={"p": np.ones(n)}) for n in (2, 3))
    write_field(replace(steps[0], times=np.array([0.0, 5]), steps=steps), tmp_path / "a.pvd")
    assert run("convert", tmp_path / "a.pvd", tmp_path / "b.pvd").status == 0
    assert len(read_field(tmp_path / "b.pvd").at(1).points) == 3
    assert "End the name with .pvd" in run("convert", tmp_path / "a.pvd", tmp_path / "b.vtu").err
    (tmp_path / "b" / "0001.vtu").unlink()
    assert "which is missing" in run("info", tmp_path / "b.pvd").err


def test_a_series_replaces_its_own_steps_and_nothing_else(run, tmp_path):
    theirs = [tmp_path / "run" / f"000{n}.vtu" for n in range(2)]
    for path in theirs:
        write_field(Field(points=np.eye(3)), path)
    for _ in range(3):
        assert run("convert", theirs[1], tmp_path / "run.pvd").status == 0
        assert len(files := set((tmp_path / "run").iterdir())) == 3
        assert files > set(theirs)
    assert len(read_field(tmp_path / "run.pvd").points) == 3
