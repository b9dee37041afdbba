"""Takes cases out of a dataset."""

from collections.abc import Sequence
from typing import Unpack

from goldframe.model.options import Destination, Reading
from goldframe.operations.editing.changes import Plan
from goldframe.operations.editing.outcome import Edited
from goldframe.operations.editing.session import carry_out, chosen_cases, locked_dataset, open_dataset


def remove_cases(
    path: Destination,
    ids: str | Sequence[str] = (),
    *,
    where: str | None = None,
    dry_run: bool = False,
    **reading: Unpack[Reading],
) -> Edited:
    """Removes cases from a dataset, in place. A golden set remembers them, so that an update does not add them again.

    Args:
        path: An evaly dataset, a JSON Lines or CSV file, or a file or folder of workflow cases.
        ids: The ids of the cases.
        where: A SQL condition that chooses the cases, in place of ``ids``.
        dry_run: Works out the diff, and writes nothing.
        **reading: How to read the file, such as ``map`` or ``encoding``.

    Returns:
        The ``diff`` of the dataset.

    Raises:
        UsageError: An id is unknown. Nothing is removed then.
        SourceError: The dataset cannot be read, or is of a kind that is not edited in place.
    """
    with locked_dataset(path, reading) as name:
        dataset = open_dataset(name, reading)
        return carry_out(dataset, Plan(removed=chosen_cases(dataset, ids, where)), dry_run=dry_run)
