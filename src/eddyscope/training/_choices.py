"""What `train` chooses where a configuration is silent."""

import math
from typing import Any

import torch

from eddyscope.operators._catalogue import OPERATORS
from eddyscope.operators.models._own import is_own
from eddyscope.training._config import Architecture, Training, TrainingConfig, settable
from eddyscope.training.data._survey import Survey
from eddyscope.training.model._describe import grid_axes

Choices = dict[str, dict[str, Any]]  # for the tables `model` and `training`

RECIPE_KEYS = "optimiser", "learning_rate", "decay"

_SIZES = {"heads": 4, "slices": 16, "anchor_count": 64, "layers": 4}
_SIZES |= {"encoder_layers": 2, "decoder_layers": 2}
_ON_A_LATENT_GRID = {"encoder_layers": 1, "decoder_layers": 0, "query_layers": 1, "mlp_ratio": 2}
_ON_A_LATENT_GRID |= {"local_layers": 4, "neighbours": 4}
# A configuration that states more than these designs its own HGSolver.
_OF_ANY_DESIGN = {"width", "heads", "slices", "mlp_ratio", "whiten", "fourier_scale", "periodic"}
_FEWEST_NODES, _MOST_NODES = 16, 1024
# This width suits so many samples in all, or so many minutes of a processor.
_WIDTH, _SAMPLES, _MINUTES = 64, 16_000, 30
_WIDEST = {"cpu": 128, "cuda": 256}


def scaled_to_budget(budget: float, width: int, rate: float, heads: int) -> tuple[int, float]:
    """For `budget` times the work that a width and a learning rate suit.

    Half of the gain goes to the network and half to more steps. A wider one learns more slowly.
    """
    unit = math.lcm(8, 2 * max(heads, 1))
    wider = max(round(width * max(budget**0.25, 0.5) / unit), 1) * unit
    return wider, rate / max(wider / width, 1)


def choices(config: TrainingConfig, data: Survey, count: int, device: torch.device) -> Choices:
    """For `count` training samples."""
    recipe, stated = Training().model_dump(include=set(RECIPE_KEYS)), config.model.arguments
    if _comes_made(config.model):
        return {"model": {}, "training": recipe}
    model: dict[str, Any] = dict(_SIZES)
    if "width" not in stated:
        budget, heads = _budget(config.training, count, device), (model | stated)["heads"]
        model["width"], recipe["learning_rate"] = scaled_to_budget(
            budget, _WIDTH, recipe["learning_rate"], heads
        )
    if config.model.name == "hgsolver" and (stated.get("latent") or set(stated) <= _OF_ANY_DESIGN):
        # A camera's image, or a series in time, has detail that a latent grid would blur.
        image = grid_axes(config, data) and (config.data.window or not data.same_points)
        # A grid that is far finer than the observations learns the mesh, and fails on another.
        nodes = round(data.most_points * min(2 * config.data.observed_fraction, 1))
        nodes = min(max(nodes, _FEWEST_NODES), _MOST_NODES)
        model |= {"coordinates": "none", "latent": 0 if image else nodes}
        model |= _ON_A_LATENT_GRID if (model | stated)["latent"] else {}
    return {"model": model, "training": recipe}


def _comes_made(model: Architecture) -> bool:
    return bool(model.start_from) or is_own(model.name)


def _budget(schedule: Training, count: int, device: torch.device) -> float:
    """As a multiple of that which suits `_WIDTH`. Few steps alone make no network narrower."""
    seen = schedule.epochs * count if schedule.epochs else schedule.steps * schedule.batch_size
    budget = min(max(seen / _SAMPLES, 1), (_WIDEST[device.type] / _WIDTH) ** 4)
    if not schedule.minutes:
        return budget
    return min(budget, schedule.minutes / _MINUTES if device.type == "cpu" else 1)


def completed(config: TrainingConfig, chosen: Choices) -> TrainingConfig:
    """With every argument of the operator, so that a stored model depends on no default."""
    model, training = config.model, config.training
    if not _comes_made(model):
        ours = chosen["model"] | OPERATORS[model.name].keywords | {"grid_axes": None}
        arguments = {
            key: ours.get(key, parameter.default) for key, parameter in settable(model.name).items()
        }
        model = model.model_copy(update=arguments | (model.model_extra or {}))
    unsaid = {k: v for k, v in chosen["training"].items() if k not in training.model_fields_set}
    return config.model_copy(
        update={"model": model, "training": training.model_copy(update=unsaid)}
    )
