"""A study's table, as HTML, CSV, Markdown and LaTeX."""

import re
from pathlib import Path

import pandas as pd

from seston.common.files import write_text
from seston.common.tables import write_frame
from seston.evaluation.comparison import Comparison, DetectorComparison, Outcome
from seston.reports.figures import COLOURS, drawing, figure_url, shortened
from seston.reports.html import render

FILES = (
    *("report.html", "comparison.md", "comparison.tex", "comparison.csv"),
    *("runs.csv", "per_class.csv", "by_size.csv"),
)

_SCORES = {"accuracy": "Accuracy", "mean_class_recall": "Mean recall", "macro_f1": "Macro F1"}
_BOX_SCORES = {"map50": "mAP50", "map": "mAP50-95", "f2": "F2"}
_DETECTORS_METHOD = "Speed is from file to boxes. Differences between detectors are not tested."
_COSTS = {
    "million_parameters": "Parameters (M)",
    "gflops": "GFLOPs",
    "images_per_second": "Images/s",
}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
}


def write_comparison(
    folder: Path, title: str, comparison: Comparison, outcomes: list[Outcome]
) -> None:
    tables = {
        "Overall, in percent": overall_table(comparison),
        "F1 by class": _class_table(comparison),
        "Accuracy by size": _spread(comparison.by_size, "size", "accuracy"),
    }
    tables = {heading: table for heading, table in tables.items() if not table.empty}
    write_frame(folder / "comparison.csv", comparison.summary)
    write_frame(folder / "runs.csv", comparison.runs)
    write_frame(folder / "per_class.csv", comparison.per_class)
    write_frame(folder / "by_size.csv", comparison.by_size)
    _write_tables(folder, tables, comparison.method)
    page = render(
        "comparison.html",
        title=title,
        comparison=comparison,
        tables=tables,
        plot=_accuracy_against_speed(comparison.summary),
        reports={outcome.name: outcome.reports for outcome in outcomes},
    )
    write_text(folder / "report.html", page)


def write_detector_comparison(folder: Path, title: str, comparison: DetectorComparison) -> None:
    tables = {"Overall, in percent": overall_table(comparison)}
    write_frame(folder / "comparison.csv", comparison.summary)
    write_frame(folder / "runs.csv", comparison.runs)
    _write_tables(folder, tables, _DETECTORS_METHOD)
    write_text(
        folder / "report.html",
        render("tables.html", title=title, tables=tables, method=_DETECTORS_METHOD),
    )


def _write_tables(folder: Path, tables: dict[str, pd.DataFrame], method: str) -> None:
    markdown = [f"## {heading}\n\n{_markdown(table)}" for heading, table in tables.items()]
    write_text(folder / "comparison.md", "\n".join([*markdown, method, ""]))
    latex = [f"% {heading}\n{_latex(table)}" for heading, table in tables.items()]
    write_text(folder / "comparison.tex", "\n".join(latex))


def overall_table(comparison: Comparison | DetectorComparison) -> pd.DataFrame:
    summary = comparison.summary
    if isinstance(comparison, DetectorComparison):
        scores = {heading: _with_deviation(summary, name) for name, heading in _BOX_SCORES.items()}
        costs = {
            heading: summary[name].map(_cost)
            for name, heading in (_COSTS | {"latency_ms": "Latency (ms)"}).items()
        }
        return pd.DataFrame({"Variant": summary["variant"], **scores, **costs})
    columns = {
        "Variant": summary["variant"],
        **{heading: _with_deviation(summary, name) for name, heading in _SCORES.items()},
        **{
            heading: summary[name].map(_cost, na_action="ignore")
            for name, heading in _COSTS.items()
        },
        "Gain": (100 * summary["difference"]).map("{:+.1f}".format, na_action="ignore"),
        "p": summary["p_value"].map("{:.2g}".format, na_action="ignore"),
        "Verdict": summary["verdict"],
    }
    return pd.DataFrame(columns, dtype=object).fillna("")


def _cost(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _with_deviation(table: pd.DataFrame, name: str) -> list[str]:
    return [
        f"{100 * mean:.1f}" + ("" if pd.isna(deviation) else f" ± {100 * deviation:.1f}")
        for mean, deviation in zip(table[name], table[f"{name}_sd"], strict=True)
    ]


def _spread(table: pd.DataFrame, key: str, score: str) -> pd.DataFrame:
    """A row per `key`, and a column per variant."""
    cells = table.assign(text=_with_deviation(table, score))
    wide = cells.pivot_table("text", key, "variant", "first", sort=False, observed=True).fillna("")
    wide.insert(0, key.capitalize(), wide.index.astype(str), allow_duplicates=True)
    return wide


def _class_table(comparison: Comparison) -> pd.DataFrame:
    table = _spread(comparison.per_class, "label", "f1")
    support = comparison.per_class.groupby("label")["support"].mean()[table.index]
    table.insert(1, "Test images", support.map("{:.0f}".format), allow_duplicates=True)
    return table


def _cells(table: pd.DataFrame) -> list[list[str]]:
    return [[" ".join(cell.split()) for cell in row] for row in [table.columns, *table.to_numpy()]]


def _markdown(table: pd.DataFrame) -> str:
    rows = [
        [re.sub(r"([\\|`*_<>\[\]&$~])", r"\\\1", cell) for cell in row] for row in _cells(table)
    ]
    rows.insert(1, ["---", *["--:"] * (table.shape[1] - 1)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _latex(table: pd.DataFrame) -> str:
    escapes = str.maketrans(_LATEX)
    header, *rows = (
        " & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in _cells(table)
    )
    begin = rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def _accuracy_against_speed(summary: pd.DataFrame) -> str | None:
    timed = summary.dropna(subset="images_per_second")
    if timed.empty:
        return None
    with drawing(8, 4) as figure:
        axes = figure.subplots()
        for number, row in enumerate(timed.itertuples()):
            axes.errorbar(
                row.images_per_second,
                100 * row.accuracy,
                None if pd.isna(row.accuracy_sd) else 100 * row.accuracy_sd,
                fmt="os^"[number // len(COLOURS) % 3],
                color=COLOURS[2 * number % len(COLOURS)],
                capsize=3,
                label=f" {shortened(row.variant)}",
            )
        speeds = timed["images_per_second"]
        axes.set(xscale="log" if speeds.max() > 10 * speeds.min() else "linear")
        axes.set(xlabel="Images a second on this machine", ylabel="Accuracy (%), ± one deviation")
        figure.legend(loc="outside right center")
        return figure_url(figure)
