"""Which files hold a config and a split, and how they are written, as the data card says.

`datasets` resolves the files, which are then read as any others are. Its `load_dataset` would need
every file of the card's first config, and it turns an option "None" in a CSV file into a null and
"0.10" into 0.1.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from medsway.core.errors import MedswayError, first_line
from medsway.core.withholding import quoted
from medsway.data.folders import MAX_FILES, Files
from medsway.data.settings import DatasetSettings
from medsway.files.rows import column_name
from medsway.files.tables import Dialect, has_table_suffix
from medsway.files.text import read_text

CARD = "README.md"
MAX_CARD_BYTES = 5_000_000
# Other options, such as `filters` and `skiprows`, would change which rows `datasets` gives.
_KNOWN_OPTIONS = {
    *("config_name", "data_files", "data_dir", "default", "description", "features", "version"),
    *("sep", "delimiter", "field", "encoding"),
    *("keep_default_na", "na_filter", "low_memory", "batch_size", "chunksize"),
}
_UNKNOWN_TO_DATASETS = (".xlsx", ".xlsm", ".tab")

_Options = Mapping[str, Any]


def has_card(folder: Path) -> bool:
    card = folder / CARD
    return card.is_file() and read_text(card, MAX_CARD_BYTES).lstrip().startswith("---")


def card_files(
    settings: DatasetSettings, name: str, folder: Path, listing: Iterable[str]
) -> dict[str, Files]:
    """The files in `listing` that hold each of the settings' parts, if they hold it.

    `folder` needs to hold only the card, so that nothing else is downloaded before it is wanted.
    """
    tables = [file for file in listing if has_table_suffix(file) and _stays_inside(file)]
    if len(tables) > MAX_FILES:
        raise MedswayError(f"{name} has more data files than the limit of {MAX_FILES:,}")
    if not tables:
        raise MedswayError(f"{name} has no Parquet, JSON, CSV or Excel file")
    with TemporaryDirectory() as scratch:
        skeleton = Path(scratch).resolve() / "files"
        real = {skeleton / _alias(file): folder / file for file in tables}
        for empty in real:
            empty.parent.mkdir(parents=True, exist_ok=True)
            empty.write_text("{}")  # `datasets` opens its own JSON files, and no others.
        with _card_errors(name):
            card, found = _card(folder), {}
            for part in settings.parts:
                config, split = settings.on_card(part)
                options = _options(card, config)
                paths = [real[file] for file in _resolved(skeleton, options, split)]
                found[part] = Files(paths, _dialect(card, options))
    return {part: files for part, files in found.items() if files.paths}


def sole_dialect(folder: Path) -> Dialect:
    """How all of a folder's files are written, if it has a card with no choice of configs."""
    if not has_card(folder):
        return Dialect()
    with _card_errors(str(folder)):
        options, *others = (card := _card(folder)).get("configs") or [{}]
        return Dialect() if others else _dialect(card, options)


@contextmanager
def _card_errors(name: str) -> Iterator[None]:
    try:
        yield
    except MedswayError as error:
        raise MedswayError(f"{name}: {error}") from None
    except Exception as error:  # A faulty card raises whatever YAML and `datasets` do.
        cause = quoted(first_line(error))
        raise MedswayError(f"{name}: its data card is faulty: {cause}") from None


def _card(folder: Path) -> _Options:
    from huggingface_hub import DatasetCard

    text = read_text(folder / CARD, MAX_CARD_BYTES) if has_card(folder) else "---\n{}\n---\n"
    metadata: Any = DatasetCard(text).data
    return dict(metadata.to_dict())


def _options(card: _Options, config: str | None) -> _Options:
    configs = {str(options["config_name"]): options for options in card.get("configs") or ()}
    if not configs:  # With no configs on a card, a config can only be a folder.
        return {} if config in (None, "default") else {"config_name": config, "data_dir": config}
    defaults = (name for name, own in configs.items() if name == "default" or own.get("default"))
    options: _Options = configs[_chosen("config", config or next(defaults, None), configs)]
    if unknown := sorted(set(options) - _KNOWN_OPTIONS):
        raise MedswayError(
            f"its data card sets `{unknown[0]}`, which medsway does not apply. "
            "Save the split with `datasets`, and give that file as `path`"
        )
    return options


def _dialect(card: _Options, options: _Options) -> Dialect:
    infos = card.get("dataset_info") or []
    features = [
        feature
        for info in (infos if isinstance(infos, list) else [infos])
        if str(info.get("config_name", "default")) == str(options.get("config_name", "default"))
        for feature in info.get("features") or ()
    ]
    classes = {}
    for feature in [*features, *(options.get("features") or ())]:
        if isinstance(kind := feature.get("dtype"), dict) and "class_label" in kind:
            names = kind["class_label"]["names"]
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            classes[column_name(feature["name"])] = {str(n): name for n, name in numbered}
    if encoding := options.get("encoding"):
        "a".encode(encoding)  # An unknown one is a fault of the card.
    separator = str(options.get("sep") or options.get("delimiter") or "").replace("\\t", "\t")
    return Dialect(
        encoding, separator if len(separator) == 1 else "", options.get("field"), classes
    )


def _resolved(skeleton: Path, options: _Options, split: str | None) -> list[Path]:
    """A split's files, in the order of `datasets`, which also picks one of several formats."""
    import datasets

    listed = _patterns(options.get("data_files") or [])
    wanted = {"train": listed[_chosen("split", split, listed)]} if listed else None
    base = skeleton / _inside(options.get("data_dir") or "")
    if not base.is_dir():  # `datasets` would look for a set of this name on the Hub.
        return []
    try:
        builder = datasets.load_dataset_builder(
            str(base), data_files=wanted, cache_dir=str(skeleton.with_name("cache"))
        )
    except FileNotFoundError:
        return []
    splits = {str(name): files for name, files in builder.config.data_files.items()}
    files = splits["train" if wanted else _chosen("split", split, splits)]
    return list(map(Path, dict.fromkeys(files)))


def _patterns(data_files: Any) -> dict[str, list[str]]:
    """Each split's patterns. Those that name no split are `train`."""
    splits: dict[str, list[str]] = {}
    for entry in [data_files] if isinstance(data_files, str) else data_files:
        split, paths = (
            ("train", entry) if isinstance(entry, str) else (entry["split"], entry["path"])
        )
        own = [paths] if isinstance(paths, str) else paths
        splits.setdefault(str(split), []).extend(_alias(_inside(pattern)) for pattern in own)
    return splits


def _alias(name: str) -> str:
    """The name under which `datasets` will list a file whose format it does not know."""
    return f"{name}.csv" if name.lower().endswith(_UNKNOWN_TO_DATASETS) else name


def _chosen(setting: str, wanted: str | None, known: Mapping[str, Any]) -> str:
    """The config or split that is wanted, or the only one. Otherwise an error lists them."""
    if wanted is None and len(known) == 1:
        return next(iter(known))
    if wanted is None or wanted not in known:
        problem = f"there is no {setting} '{wanted}'" if wanted else f"set `{setting}`"
        raise MedswayError(f"{problem}; it has {', '.join(known)}")
    return wanted


def _stays_inside(path: str) -> bool:
    return not path.startswith("/") and ":" not in path and ".." not in path.split("/")


def _inside(pattern: str) -> str:
    if not _stays_inside(pattern):
        raise MedswayError("its data card names files outside the data set")
    return pattern
