"""The results as tables and as a picture."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from validation.performance.contestants import MODELS, REFERENCE, Size

_Row = dict[str, Any]


def _label(row: _Row) -> str:
    return ", ".join([row["model"], *(way for way in ("compiled", "graphs") if row[way])])


def _grouped(result: dict[str, Any]) -> dict[tuple[str, str], dict[str, list[_Row]]]:
    groups: dict[tuple[str, str], dict[str, list[_Row]]] = defaultdict(lambda: defaultdict(list))
    order = list(dict.fromkeys(row["model"] for row in result["rows"]))
    for row in sorted(
        result["rows"],
        key=lambda r: (order.index(r["model"]), r["compiled"], r["points"], r["graphs"]),
    ):
        groups[row["task"], row["precision"]][_label(row)].append(row)
    return groups


def _cell(row: _Row) -> str:
    if not row["rounds"]:
        return "out of memory"
    ratio = f" ({row['ratio']:.2f}×)" if "ratio" in row else ""  # noqa: RUF001
    return f"{1e3 * row['seconds']:,.1f} ms{ratio}, {row['gigabytes']:.2f} GB"


def tables(result: dict[str, Any]) -> str:
    width, slices, mlp_ratio = Size(*result["rows"][0]["size"])
    lines = [
        f"{result['device']}, PyTorch {result['torch']}. Width {width}, {slices} slices, MLP ratio "
        f"{mlp_ratio}. In brackets: how many times as fast as the eager {REFERENCE}."
    ]
    for (task, precision), models in _grouped(result).items():
        counts = [row["points"] for row in models[REFERENCE]]
        heads = [f"{task.capitalize()}, {precision}", *(f"{count:,} points" for count in counts)]
        lines += ["", f"| {' | '.join(heads)} |", "|---" * len(heads) + "|"]
        for label, rows in models.items():
            cells = [*map(_cell, rows), *[""] * (len(counts) - len(rows))]
            lines.append(f"| {' | '.join([label, *cells])} |")
    return "\n".join(lines) + "\n"


def draw(result: dict[str, Any], path: Path) -> None:
    """Of the last precision. Our models as the trainer runs them, and their peers eager."""
    groups, figure = _grouped(result), Figure(figsize=(9, 6.5), layout="constrained")
    chosen = [key for key in groups if key[1] == result["rows"][-1]["precision"]]
    columns = figure.subplots(2, len(chosen), sharex=True, squeeze=False).T
    for (times, memory), key in zip(columns, chosen, strict=True):
        for number, model in enumerate(MODELS):
            for way, line in [("", "o-"), (", compiled", "s--")]:
                rows = {row["points"]: row for row in groups[key].get(model + way, [])}
                if not model.startswith("PhysicsNeMo"):
                    rows |= {r["points"]: r for r in groups[key].get(f"{model}{way}, graphs", [])}
                if shown := {points: row for points, row in rows.items() if row["rounds"]}:
                    for axes, name in [(times, "seconds"), (memory, "gigabytes")]:
                        values = [row[name] for row in shown.values()]
                        axes.loglog([*shown], values, line, color=f"C{number}", label=model + way)
        times.set(title=", ".join(key), ylabel="time (s)")
        memory.set(xlabel="points", ylabel="peak memory (GB)")
    figure.suptitle(result["device"])
    figure.legend(*times.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=90)
