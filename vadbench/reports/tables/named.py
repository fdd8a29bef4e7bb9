"""The tables of `vadbench compare`: which entries go into each, and in what order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from vadbench.benchmarks.records import Record
from vadbench.registry.schema import Protocol
from vadbench.reports.entries import BenchmarkEntry, Controls, grouped, position
from vadbench.reports.published import Quote, quotes
from vadbench.reports.tables.builder import (
    Cells,
    MethodRow,
    TableBuilder,
    control_lines,
    in_place,
    make_lines,
    measured_column,
    seed_cell,
)
from vadbench.reports.tables.table import Cell, Column, ResultTable

# By a quotation's table or a recipe's family, in display order.
GROUPS = {
    "recon": "Reconstruction",
    "pred": "Prediction",
    "ours": "Lyu et al.",
    "1": "Tan & He",
    "field": "Best in the field (object-centric)",
    "feature": "Feature-based",
}
FULL_MODEL = "blur_memory"
ABLATIONS = [f"{FULL_MODEL}_no_{part}" for part in ("memory", "blur", "mrca", "zero", "motion")]
LOSS_MODEL = "grid_inpaint"
LOSS_ABLATIONS = [f"{LOSS_MODEL}_{losses}" for losses in ("intensity", "no_gradient", "no_motion")]
CUE_MODEL = "flow_bank"


@dataclass
class NamedTables:
    """Each method gives the tables of one name, or none where it has nothing to show."""

    entries: Sequence[BenchmarkEntry]
    controls: Controls
    protocols: Sequence[Protocol]

    @cached_property
    def _in_dataset(self) -> list[BenchmarkEntry]:
        return [entry for entry in self.entries if not entry.is_transfer]

    def methods(self) -> list[ResultTable]:
        # Our own variants have their tables; a user's runs all show here too.
        swept = {entry.record.method for entry in self._in_dataset if not entry.settings}
        entries = [
            entry
            for entry in self._in_dataset
            if not entry.shipped
            or not (_is_ablation(entry.record.method) or (entry.settings and entry.record.method in swept))
        ]
        benchmarks = [entry for entry in entries if entry.condition.is_benchmark]
        others = [entry for entry in entries if not entry.condition.is_benchmark]
        main = self._grid("2", benchmarks, quotes("2", "1", "field"), _by_family)
        return [
            *main.tables("Table 2. Methods", self.protocols),
            *self._grid("2", others, [], _by_family).tables("Methods on other datasets", self.protocols),
        ]

    def transfer(self) -> list[ResultTable]:
        def by_shots(lines: list[MethodRow]) -> list[MethodRow]:
            lines = sorted(lines, key=lambda line: not line.shots)
            return [replace(line, group="Few-shot" if line.shots else "Zero-shot") for line in lines]

        entries = [entry for entry in self.entries if entry.is_transfer]
        remarks = ["Few-shot and zero-shot rows are ranked apart."]
        grid = self._grid("3", entries, quotes("3"), by_shots, remarks)
        return grid.tables("Table 3. Cross-dataset", self.protocols)

    def ablations(self) -> list[ResultTable]:
        quoted = [quote for quote in quotes("2") if quote.method == FULL_MODEL] + quotes("4")
        return self._study("4", "Table 4. Ablations", [FULL_MODEL, *ABLATIONS], quoted)

    def losses(self) -> list[ResultTable]:
        return self._study("losses", "Losses of grid inpainting", [LOSS_MODEL, *LOSS_ABLATIONS])

    def cues(self) -> list[ResultTable]:
        variants = {entry.record.method for entry in self.entries if entry.record.method.startswith(f"{CUE_MODEL}_")}
        return self._study("cues", "Cues of the flow bank", [CUE_MODEL, *sorted(variants)])

    def sweeps(self) -> list[ResultTable]:
        def sweep(entry: BenchmarkEntry) -> tuple[str, str]:
            slots = sorted({key.partition(".")[0] for key in entry.record.settings})
            return entry.record.method, ", ".join(slots)

        groups = grouped(self._in_dataset, sweep)
        lines = []
        for (method, slots), entries in sorted(groups.items()):
            if not slots:
                continue
            conditions = {entry.condition for entry in entries}
            plain = [entry for entry in groups.get((method, ""), []) if entry.condition in conditions]
            members = make_lines(in_place([*plain, *entries]))
            whole_label = entries[0].record.about.label or method
            for line in members:
                line.group = f"{method}: {slots}"
                label = line.label.removeprefix(whole_label).removeprefix(", ").replace(f"{slots}.", "")
                line.label = label if line.settings else f"as in the recipe{label}"
                line.base = members[0] if plain and line is not members[0] else None
            lines += members
        return TableBuilder("sweeps", lines, self.controls, rank_within_groups=True).tables("Sweeps", self.protocols)

    def pixel(self) -> list[ResultTable]:
        entries = [entry for entry in self.entries if _masked(entry)]
        grid = TableBuilder("pixel", make_lines(in_place(entries)), self.controls)
        columns: dict[Column, Cells] = {}
        masked = []
        for condition, name in grid.conditions.items():
            standing = [line.entries.get(condition) for line in grid.lines]
            for metric, heading in (("ucsd_auc", "UCSD pixel-level AUC"), ("auroc", "pixel AUROC")):
                column = measured_column(condition, name, heading, "", f"pixel_{metric}")
                columns[column] = [_pixel_cell(entry, metric) for entry in standing]
            counts = {each.pixel.clips for entry in filter(None, standing) for each in _masked(entry) if each.pixel}
            masked.append(f"{name}: {' or '.join(map(str, sorted(counts)))}")
        remarks = [f"Clips with masks. {'; '.join(masked)}.", *filter(None, map(_masks_remark, entries))]
        return grid.assemble("Pixel level, measured (%)", columns, remarks)

    def _grid(
        self,
        name: str,
        entries: Sequence[BenchmarkEntry],
        quoted: Iterable[Quote],
        arrange: Callable[[list[MethodRow]], list[MethodRow]],
        remarks: Sequence[str] = (),
    ) -> TableBuilder:
        methods = [entry for entry in entries if not entry.is_control or entry.record.shots]
        controls = control_lines((entry.condition for entry in entries), self.controls)
        return TableBuilder(name, [*arrange(make_lines(in_place(methods), quoted)), *controls], self.controls, remarks)

    def _study(self, name: str, title: str, methods: Sequence[str], quoted: Sequence[Quote] = ()) -> list[ResultTable]:
        """A full model, named first, and its variants, wherever a variant was measured."""
        members = [entry for entry in self._in_dataset if entry.record.method in methods and not entry.settings]
        conditions = {entry.condition for entry in members if entry.record.method != methods[0]}

        def from_full(lines: list[MethodRow]) -> list[MethodRow]:
            lines = sorted(lines, key=lambda line: methods.index(line.method))
            for line in lines[1:]:
                line.base = lines[0] if lines[0].method == methods[0] else None
            return lines

        entries = [entry for entry in members if entry.condition in conditions]
        grid = self._grid(name, entries, quoted, from_full)
        return grid.tables(title, self.protocols)


BUILDERS: dict[str, Callable[[NamedTables], list[ResultTable]]] = {
    "2": NamedTables.methods,
    "3": NamedTables.transfer,
    "4": NamedTables.ablations,
    "losses": NamedTables.losses,
    "cues": NamedTables.cues,
    "sweeps": NamedTables.sweeps,
    "pixel": NamedTables.pixel,
}


def _is_ablation(method: str) -> bool:
    return method in ABLATIONS or method in LOSS_ABLATIONS or method.startswith(f"{CUE_MODEL}_")


def _by_family(lines: list[MethodRow]) -> list[MethodRow]:
    """Group by family. A variant follows the quoted method that its name starts with."""
    quoted = {quote.method: quote for quote in quotes("2", "1", "field")}

    def parent(line: MethodRow) -> Quote | None:
        names = [name for name in quoted if f"{line.method}_".startswith(f"{name}_")]
        return quoted[max(names, key=len)] if names and not line.external else None

    parents = {line: parent(line) for line in lines}
    for line, quote in parents.items():
        family = line.family if quote is None else quote.table if quote.table in GROUPS else quote.family
        line.group = "Other tools" if line.external else GROUPS.get(family, family.capitalize())
    places = {quote: place for place, quote in enumerate([*quoted.values(), None])}
    return sorted(lines, key=lambda line: (position(line.group, GROUPS.values()), places[parents[line]]))


def _pixel_cell(entry: BenchmarkEntry | None, metric: str) -> Cell | None:
    if entry is None:
        return None
    values = [getattr(record.pixel, metric) for record in _masked(entry)]
    known = [value for value in values if value is not None]
    return replace(seed_cell(known), caveats=tuple(entry.caveats)) if known else None


def _masked(entry: BenchmarkEntry) -> list[Record]:
    """The seeds that have pixel metrics, on one set of masks."""

    def masks(record: Record) -> object:
        # Format 1 hashed the files' dates, which any copy changes. A benchmark has one set of masks.
        dated = record.format == 1 and entry.condition.is_benchmark
        return record.pixel.clips if dated and record.pixel else record.masks_hash

    records = [result.record for result in entry.results if result.record.pixel]
    return max(grouped(records, masks).values(), key=len, default=[])


def _masks_remark(entry: BenchmarkEntry) -> str:
    used, where = _masked(entry), f"{entry.label} on {entry.condition.name}"
    if left_out := [str(result.record.seed) for result in entry.results if result.record not in used]:
        return f"{where}: left out for other mask files or none: seed {', '.join(left_out)}."
    if len({record.masks_hash for record in used}) > 1:
        return (
            f"{where}: seeds merged by their number of clips with masks, since older records know masks by file dates."
        )
    return ""
