"""What a report says of how it came about: the recordings, the model, and what was assumed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import scipy.special

import eddyscope
from eddyscope.inspection._inspection import Inspection
from eddyscope.inspection.report._blocks import Cell, Part, TableBlock, Words, facts
from eddyscope.inspection.report._pages import value_of

_ASSUMED = {
    "fps": "frame rate",
    "pixel_mm": "pixel size",
    "frequency_khz": "frequency",
    "centre_mm": "camera's position",
    "landmarks": "camera's position",
    "material": "steel",
}


def assumed_in_words(keys: Iterable[str]) -> str:
    return ", ".join(_ASSUMED.get(key, key) for key in keys)


def validation(inspection: Inspection) -> Words:
    model, sized = inspection.model, any(found.depth_mm for found in inspection.indications)
    learned, test = model["trained_on"], model["depth_interval_test"]
    sentences = [
        "Validated on simulation only. The model learnt from simulated cracks "
        f"({', '.join(learned).replace('_', '-')}). Neither the coverage nor the 90% intervals in "
        "brackets have been checked on a real bench."
    ]
    if sized and test:
        sentences.append(
            f"The depth's interval contained the true depth for {test['held']} of {test['sized']} "
            "simulated test cracks."
        )
    if not {"branched", "semi_elliptical"} <= set(learned):
        sentences.append("A rounded or branched crack may lie well outside its interval.")
    if "touching" not in learned:
        sentences.append("A crack that is tight, rough or touching may lie well outside its own.")
    return Words(
        " ".join([*sentences, "This report does not claim conformity with any standard."]), "small"
    )


def what_was_run(inspection: Inspection) -> Iterator[Part]:
    model, first = inspection.model, inspection.inputs[0]
    rows = [
        (
            "Detection threshold",
            f"{first['threshold_deg']:g}° of phase contrast in one pixel, and less along a line",
        ),
        ("False calls", _false_calls(**model["false_call_test"])),
        ("Model", f"{model['name']}, checksum {model['sha256'][:12]}"),
        ("Program", f"eddyscope {eddyscope.__version__}"),
    ]
    recordings = [row for entry in inspection.inputs for row in _recording(entry)]
    yield Part("Settings", [TableBlock([*recordings, *facts(rows).rows])])
    if inspection.assumed:
        yield Part("Assumed", [facts([(k, value_of(v)) for k, v in inspection.assumed.items()])])


def _recording(entry: Mapping[str, Any]) -> list[Sequence[Cell]]:
    pixel = f" of {entry['pixel_mm']:.3g} mm" if entry["pixel_mm"] else ""
    camera = (
        f"{entry['frames']} frames of {entry['rows']} × {entry['columns']} pixels{pixel}, "  # noqa: RUF001
        f"{entry['fps']:g} Hz, with {entry['noise']} {entry['noise_unit']} of noise"
    )
    steel = "A diffusivity of {:.3g} to {:.3g} mm²/s, so that heat spreads {:.3g} to {:.3g} mm"
    steel = steel.format(*entry["diffusivity_mm2_s"], *entry["diffusion_length_mm"])
    steel = f"{entry['material']}. " * bool(entry["material"]) + steel
    digest = f"SHA-256 {entry['sha256']}" if "sha256" in entry else ""
    areas = [f"The region is {entry['region']}."] * bool(entry["region"])
    areas += [f"{mask} is masked." for mask in entry["masks"]]
    left_out = [("Left out", " ".join([f"{entry['left_out_share']:.0%} of the frame.", *areas]))]
    return [
        (Cell("Recording"), Cell(entry["file"], digest)),
        *facts([("Camera", camera), ("Heating", _heating(entry)), ("Steel", steel)]).rows,
        *facts(left_out * bool(areas)).rows,
    ]


def _heating(entry: Mapping[str, Any]) -> str:
    pulse, standard = entry["pulse_s"], entry["standard_pulse_s"]
    if (kind := entry["excitation"]) == "scan":
        source = {"texture": "as its texture shows", "stated": "as stated"}[entry["speed_from"]]
        words = f"A scan at {entry['speed_mm_s']:g} mm/s {source}, with a dwell of {pulse:.3g} s"
    elif kind == "pulse":
        words = f"A pulse from {entry['pulse_start_s']:.3g} s, for {pulse:.3g} s as measured"
    else:
        what = f"pulses of {pulse:.3g} s" if kind == "train" else "cycles of lock-in"
        words = f"{entry['pulses']} {what} at {entry['lock_in_hz']:g} Hz, which were all used"
    if abs(standard / pulse - 1) > 0.01:
        words += f", read as one pulse of {standard:.3g} s"
    if entry["frequency_khz"]:
        words += f". The coil ran at {entry['frequency_khz']:g} kHz"
    if entry["current_direction_deg"] is not None:
        words += f". The current ran at {entry['current_direction_deg']:g}° in the frame"
    return words


def _false_calls(count: int | None, recordings: int | None) -> str:
    """The bound is for calls that come as Poisson's do."""
    if count is None or not recordings:
        return "Not measured"
    bound = float(scipy.special.gammaincinv(count + 1, 0.95)) / recordings
    return (
        f"{count} in {recordings} small simulated recordings with a real rig's faults: under "
        f"{100 * bound:.2g} per 100 recordings, with 95% confidence"
    )
