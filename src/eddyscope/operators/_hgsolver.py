"""HGSolver: reads a field on one set of points, and predicts on another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from eddyscope.core._errors import InputError, suggestion
from eddyscope.operators._attention import CrossPPA, MeshKernel, SelfPPA
from eddyscope.operators._coordinates import METHODS, Rotary
from eddyscope.operators._fourier import FourierFeatures
from eddyscope.operators._local import CloudMixing, GridMixing, LocalRead
from eddyscope.operators._neighbours import NeighbourSearch
from eddyscope.operators._slicing import tiles

_FOURIER_FEATURES = 32
_DILATIONS = (1, 2, 4, 8)


@dataclass(frozen=True)
class Encoding:
    """All that `HGSolver.decode` needs of the observations. Its fields are not public."""

    features: Tensor
    search: NeighbourSearch | None
    states: tuple[Tensor, ...] = ()


def _feed_forward(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
    )


class _EncoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, slices: int, hidden: int):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = SelfPPA(width, heads, slices)
        self.feed_forward = _feed_forward(width, hidden)

    def forward(self, features: Tensor, measure: Tensor, rotary: Rotary, tile: int) -> Tensor:
        features = features + self.attention(self.norm(features), measure, rotary, tile)
        return torch.cat([p + self.feed_forward(p) for p in features.split(tile, dim=1)], dim=1)


class _DecoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, slices: int, hidden: int):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = CrossPPA(width, heads, slices)
        self.feed_forward = _feed_forward(width, hidden)

    def forward(self, queries: Tensor, states: Tensor) -> Tensor:
        queries = queries + self.attention(self.norm(queries), states)
        change: Tensor = self.feed_forward(queries)
        return queries + change


class HGSolver(nn.Module):
    """An encoder of Self-PPA and a decoder of Cross-PPA, with a local path through both.

    The decoder slices a set of anchors that is fixed for the sample, and queries only read the
    states back. So the value at a point does not depend on which other points are asked for.
    Coordinates and values should be of order one.

    Args:
        dimension: Of the points.
        in_channels: Values at each observed point.
        out_channels: Values at each query.
        query_channels: Values that are known at each query, passed as `query_values`.
        width: Features per point: a multiple of twice `heads`.
        heads: Sets of slices.
        slices: Bases per head.
        encoder_layers: Blocks of Self-PPA.
        decoder_layers: Blocks of Cross-PPA.
        mlp_ratio: Hidden width of the feed-forward layers, as a multiple of `width`.
        coordinates: Of the bases: `gram_schmidt`, `symmetric`, or `none` for ablations.
        local_layers: Rounds of neighbourhood mixing before the slices.
        grid_axes: 0 mixes nearest neighbours. 1 to 3 mix by dilated convolution, and need
            observations on a grid with that many axes and the spacing of the training data.
        neighbours: Observations that a point reads from. 0 turns that reading off.
        reach: The distance over which a neighbour's gate changes fastest.
        fourier_scale: Typical cycles per unit length of the position features.
        anchor_count: How many anchors are spread over `domain` when none are passed.
        domain: Lowest and highest corner of the queries' box. By default, the observations' box.
        tile: Points handled at a time. It bounds memory and does not change the result.
    """

    unit_anchors: Tensor

    def __init__(
        self,
        *,
        dimension: int,
        in_channels: int,
        out_channels: int,
        query_channels: int = 0,
        width: int = 128,
        heads: int = 8,
        slices: int = 64,
        encoder_layers: int = 4,
        decoder_layers: int = 4,
        mlp_ratio: int = 1,
        coordinates: str = "gram_schmidt",
        local_layers: int = 2,
        grid_axes: int = 0,
        neighbours: int = 8,
        reach: float = 0.1,
        fourier_scale: float = 0.5,
        anchor_count: int = 256,
        domain: Sequence[Sequence[float]] | None = None,
        tile: int = 1024,
    ):
        super().__init__()
        if width % (2 * heads):
            raise InputError(f"width is {width}. Make it a multiple of twice heads, {2 * heads}.")
        if coordinates not in METHODS:
            raise InputError(
                f"Unknown coordinates '{coordinates}'. {suggestion(coordinates, METHODS)}"
            )
        if local_layers and not (grid_axes or neighbours):
            raise InputError("local_layers have nothing to mix. Set neighbours or grid_axes.")
        self.dimension, self.in_channels, self.query_channels = (
            dimension,
            in_channels,
            query_channels,
        )
        self.grid_axes, self.neighbours, self.domain, self.tile = (
            grid_axes,
            neighbours,
            domain,
            tile,
        )

        self.fourier = FourierFeatures(dimension, _FOURIER_FEATURES, fourier_scale)
        self.embed_values = nn.Linear(in_channels, width)
        self.embed_points = nn.Linear(_FOURIER_FEATURES, width)
        self.mixing = nn.ModuleList(
            GridMixing(grid_axes, width, _DILATIONS[layer % len(_DILATIONS)])
            if grid_axes
            else CloudMixing(dimension, width, reach)
            for layer in range(local_layers)
        )
        sizes = width, heads, slices, mlp_ratio * width
        self.encoder = nn.ModuleList(_EncoderBlock(*sizes) for _ in range(encoder_layers))
        self.encoder_norm = nn.LayerNorm(width)
        self.rotary = Rotary(slices, width // heads, coordinates)
        self.kernel = MeshKernel(dimension)

        self.embed_queries = nn.Sequential(
            nn.Linear(_FOURIER_FEATURES, width), nn.GELU(), nn.Linear(width, width)
        )
        self.embed_query_values = nn.Linear(query_channels, width) if query_channels else None
        self.read = LocalRead(dimension, width, reach) if neighbours else None
        self.decoder = nn.ModuleList(_DecoderBlock(*sizes) for _ in range(decoder_layers))
        self.head = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Linear(width, out_channels)
        )
        self.register_buffer(
            "unit_anchors", torch.quasirandom.SobolEngine(dimension).draw(anchor_count)
        )

    def forward(
        self,
        points: Float[Tensor, "batch points dimension"],
        values: Float[Tensor, "batch points in_channels"],
        queries: Float[Tensor, "batch queries dimension"] | None = None,
        *,
        grid_shape: tuple[int, ...] | None = None,
        query_values: Float[Tensor, "batch queries query_channels"] | None = None,
        anchors: Float[Tensor, "batch anchors dimension"] | None = None,
        mask: Bool[Tensor, "batch points"] | None = None,
        query_mask: Bool[Tensor, "batch queries"] | None = None,
        weights: Float[Tensor, "batch points"] | None = None,
    ) -> Float[Tensor, "batch queries out_channels"]:
        """Predict at `queries`, or at `points` without them. In a mask, True is a real point."""
        encoding = self.encode(
            points, values, grid_shape=grid_shape, anchors=anchors, mask=mask, weights=weights
        )
        if queries is None:
            queries, query_mask = points, mask
        if query_mask is None:
            return self.decode(encoding, queries, query_values=query_values)
        padding = ~query_mask[..., None]
        result = self.decode(encoding, queries.masked_fill(padding, 0), query_values=query_values)
        return result.masked_fill(padding, 0)

    def encode(
        self,
        points: Float[Tensor, "batch points dimension"],
        values: Float[Tensor, "batch points in_channels"],
        *,
        grid_shape: tuple[int, ...] | None = None,
        anchors: Float[Tensor, "batch anchors dimension"] | None = None,
        mask: Bool[Tensor, "batch points"] | None = None,
        weights: Float[Tensor, "batch points"] | None = None,
    ) -> Encoding:
        """Read the observations once, for any number of calls to `decode`."""
        self._check(points, values, grid_shape)
        if mask is None:
            mask = torch.ones_like(points[..., 0], dtype=torch.bool)
        points, values = (tensor.masked_fill(~mask[..., None], 0) for tensor in (points, values))
        measure = mask.to(points) if weights is None else weights.masked_fill(~mask, 0)
        measure = measure / measure.sum(dim=1, keepdim=True)
        search = NeighbourSearch(points, mask, self.neighbours) if self.neighbours else None

        features = self.embed_values(values)
        layout = (
            search.around(points) if search and self.mixing and not self.grid_axes else grid_shape
        )
        for mixing in self.mixing:
            features = mixing(features, layout)
        features = features + self.embed_points(self.fourier(points))
        for block in self.encoder:
            features = block(features, measure, self.rotary, self.tile)
        encoding = Encoding(self.encoder_norm(features), search)

        anchors = self._spread_anchors(points, mask) if anchors is None else anchors
        kernel = self.kernel(anchors, points, measure, self.tile)
        asking, states = self._embed(encoding, anchors), []
        for decoder in self.decoder:
            assert isinstance(decoder, _DecoderBlock)
            states.append(
                decoder.attention.states(
                    decoder.norm(asking), encoding.features, measure, kernel, self.rotary, self.tile
                )
            )
            asking = decoder(asking, states[-1])
        return replace(encoding, states=tuple(states))

    def decode(
        self,
        encoding: Encoding,
        queries: Float[Tensor, "batch queries dimension"],
        *,
        query_values: Float[Tensor, "batch queries query_channels"] | None = None,
    ) -> Float[Tensor, "batch queries out_channels"]:
        given = 0 if query_values is None else query_values.shape[-1]
        if given != self.query_channels:
            raise InputError(
                f"This model takes {self.query_channels} query_values, and got {given}."
            )
        results = []
        for part in tiles(queries.shape[1], self.tile):
            features = self._embed(encoding, queries[:, part])
            if self.embed_query_values is not None and query_values is not None:
                features = features + self.embed_query_values(query_values[:, part])
            for block, states in zip(self.decoder, encoding.states, strict=True):
                features = block(features, states)
            results.append(self.head(features))
        return torch.cat(results, dim=1)

    def _embed(self, encoding: Encoding, queries: Tensor) -> Tensor:
        features: Tensor = self.embed_queries(self.fourier(queries))
        if self.read is not None and encoding.search is not None:
            features = features + self.read(encoding.features, encoding.search.around(queries))
        return features

    def _spread_anchors(self, points: Tensor, mask: Tensor) -> Tensor:
        if self.domain is None:
            low = points.masked_fill(~mask[..., None], math.inf).amin(dim=1, keepdim=True)
            high = points.masked_fill(~mask[..., None], -math.inf).amax(dim=1, keepdim=True)
        else:
            low, high = points.new_tensor(self.domain)
        return (low + (high - low) * self.unit_anchors).expand(len(points), -1, -1)

    def _check(self, points: Tensor, values: Tensor, grid_shape: tuple[int, ...] | None) -> None:
        if points.ndim != 3 or (points.shape[-1], values.shape[-1]) != (
            self.dimension,
            self.in_channels,
        ):
            raise InputError(
                f"This model takes points (batch, N, {self.dimension}) and values "
                f"(batch, N, {self.in_channels}), and got {tuple(points.shape)} "
                f"and {tuple(values.shape)}."
            )
        on_grid = grid_shape is not None and (len(grid_shape), math.prod(grid_shape)) == (
            self.grid_axes,
            points.shape[1],
        )
        if self.grid_axes and self.mixing and not on_grid:
            raise InputError(
                f"This model takes observations on a whole grid with {self.grid_axes} axes, and "
                f"got {points.shape[1]} points with grid_shape {grid_shape}."
            )
