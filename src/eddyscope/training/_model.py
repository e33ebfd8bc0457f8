"""A network with all that it needs to take and return physical units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from eddyscope.core._errors import InputError
from eddyscope.core._field import Field, Sample
from eddyscope.core._files import PathLike
from eddyscope.core._settings import Settings
from eddyscope.operators import HGSolver
from eddyscope.operators._linear import LinearEstimator
from eddyscope.training._batch import Batch
from eddyscope.training._config import Task
from eddyscope.training._storage import read_model


class Scale(Settings):
    """Standardises the last axis."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    @classmethod
    def of_values(cls, fields: Sequence[Field]) -> Self:
        count = sum(len(field.points) for field in fields)
        mean = sum(field.channels().sum(axis=0, dtype=float) for field in fields) / count
        variance = sum(np.square(field.channels() - mean).sum(axis=0) for field in fields) / count
        deviation = np.sqrt(np.where(variance > 0, variance, 1))
        return cls(mean=np.asarray(mean).tolist(), deviation=deviation.tolist())

    @classmethod
    def of_points(cls, points: np.ndarray[Any, Any]) -> Self:
        """Into [-1, 1], by one factor for all axes, so that distances keep their order."""
        low, high = points.min(axis=0), points.max(axis=0)
        half = float((high - low).max() / 2) or 1.0
        return cls(mean=((low + high) / 2).tolist(), deviation=(half,) * len(low))

    def apply(self, values: Tensor) -> Tensor:
        return ((values - values.new_tensor(self.mean)) / values.new_tensor(self.deviation)).float()

    def undo(self, values: Tensor) -> Tensor:
        return values * values.new_tensor(self.deviation) + values.new_tensor(self.mean)


class Description(Settings):
    """The part of `model.json` from which the model is built again."""

    task: Task
    inputs: dict[str, int]  # components, by name
    outputs: dict[str, int]
    units: dict[str, str]
    normalisation: dict[str, Scale]  # of `points`, `inputs` and `outputs`
    networks: dict[str, dict[str, Any]]  # arguments of `hgsolver`, and of any `linear` estimator
    linear_prior: bool  # whether the network predicts what the linear estimator leaves


class Model(nn.Module):
    """A trained operator. It is called as its network is, in the units of its training data."""

    input_dtype = torch.float64  # so that a small change on a large mean survives until scaled

    def __init__(self, description: Description):
        super().__init__()
        self.description = description
        self.network = HGSolver(**description.networks["hgsolver"])
        linear = description.networks.get("linear")
        self.linear = None if linear is None else LinearEstimator(**linear)

    def forward(
        self, points: Tensor, values: Tensor, queries: Tensor | None = None, **keywords: Any
    ) -> Tensor:
        scales = self.description.normalisation
        dtype = values.dtype
        points, values, queries = self.scaled(
            points, values, points if queries is None else queries
        )
        if keywords.get("anchors") is not None:
            keywords["anchors"] = scales["points"].apply(keywords["anchors"])
        if keywords.get("weights") is not None:
            keywords["weights"] = keywords["weights"].float()
        if self.linear is None or not self.description.linear_prior:
            return scales["outputs"].undo(
                self.network(points, values, queries, **keywords).to(dtype)
            )

        # The correction is in units of the estimator's own doubt, so it fades as points are added.
        guess = self.linear(points, values, queries, keywords.get("mask"))
        correction = self.network(
            points,
            torch.cat([values, guess.surprise.asinh()], dim=-1),
            queries,
            query_values=torch.cat([guess.mean, guess.spread], dim=-1),
            **keywords,
        )
        return scales["outputs"].undo((guess.mean + guess.spread * correction).to(dtype))

    def scaled(
        self, points: Tensor, values: Tensor, queries: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        scales = self.description.normalisation
        expected = len(scales["points"].mean), len(scales["inputs"].mean)
        if (points.shape[-1], values.shape[-1]) != expected or queries.shape[-1] != expected[0]:
            raise InputError(
                f"This model reads {self.description.inputs} (components by name) at points in "
                f"{expected[0]} dimensions. It got {values.shape[-1]} values at points in "
                f"{points.shape[-1]} dimensions, and queries in {queries.shape[-1]}."
            )
        return (
            scales["points"].apply(points),
            scales["inputs"].apply(values),
            scales["points"].apply(queries),
        )

    @torch.no_grad()
    def predict(self, observed: Field, at: Field) -> Field:
        """The outputs on the points and cells of `at`. Points with NaN inputs are unobserved."""
        names = list(self.description.inputs)
        seen = np.isfinite(observed.channels(names)).min(axis=1)
        if not seen.any():
            raise InputError(f"No point has a value for all of {names}.")
        observed = replace(observed, values={name: observed.values[name] for name in names})
        sample = Sample(
            observed=self._in_own_space(observed if seen.all() else observed.subset(seen)),
            target=self._in_own_space(Field(points=at.points)),
        )
        outputs = self.description.outputs
        result = Batch.of([sample]).through(self.eval())[0].split(list(outputs.values()), dim=-1)
        return replace(
            at,
            values={
                name: part.squeeze(-1).numpy() for name, part in zip(outputs, result, strict=True)
            },
            units={name: unit for name, unit in self.description.units.items() if name in outputs},
        )

    def _in_own_space(self, field: Field) -> Field:
        """Meshes of a plane come with a third coordinate that is zero."""
        dimension = self.network.dimension
        flat = not field.points[:, dimension:].any()
        return replace(field, points=field.points[:, :dimension]) if flat else field


class LinearFloor(nn.Module):
    """A model's linear estimator alone, in physical units."""

    input_dtype = Model.input_dtype

    def __init__(self, model: Model):
        super().__init__()
        self.model = model

    def forward(self, points: Tensor, values: Tensor, queries: Tensor, **keywords: Any) -> Tensor:
        assert self.model.linear is not None
        guess = self.model.linear(*self.model.scaled(points, values, queries), keywords.get("mask"))
        return self.model.description.normalisation["outputs"].undo(guess.mean.to(values))


def load_model(folder: PathLike) -> Model:
    """Open a folder that `train` wrote."""
    content, weights = read_model(folder, kind="operator")
    own = {name: content.get(name) for name in Description.model_fields}
    model = Model(Description.checked(own, source=folder))
    model.load_state_dict(weights)
    return model.eval()
