"""Provenance that travels with the data, from stage to stage."""

from medsway.core.records import Identity, ModelVersion, Origin, Record


class Dataset(Record, frozen=True):
    """A data set as it was read: its origin, its number of rows and a hash of its content."""

    origin: Origin
    rows: int
    content: str


class Provenance(Record, frozen=True):
    """Where a step's data came from.

    Each step adds to the provenance of the steps that it reads.
    """

    datasets: dict[str, Dataset] = {}
    identities: dict[str, Identity] = {}
    """By epoch."""
    makers: dict[str, tuple[ModelVersion, ...]] = {}
    """The models that wrote each cue set."""
    notes: dict[str, tuple[str, ...]] = {}
    """What a reader must know of each data set and cue set."""
    sampled: tuple[str, ...] = ()
    """The data sets and cue sets that rest on the bundled sample."""

    def __or__(self, other: "Provenance") -> "Provenance":
        notes = {
            key: tuple(dict.fromkeys((*self.notes.get(key, ()), *other.notes.get(key, ()))))
            for key in self.notes | other.notes
        }
        return Provenance(
            self.datasets | other.datasets,
            self.identities | other.identities,
            self.makers | other.makers,
            notes,
            tuple(sorted({*self.sampled, *other.sampled})),
        )
