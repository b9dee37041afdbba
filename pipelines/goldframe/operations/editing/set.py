"""Changes fields of some of a dataset's cases."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from goldframe.errors import UsageError
from goldframe.model.case import Case
from goldframe.model.options import Destination, Reading
from goldframe.operations.editing.changes import REFERENCE, TAGS, Plan, Values, effective, given_values
from goldframe.operations.editing.outcome import Edited
from goldframe.operations.editing.session import carry_out, chosen_cases, locked_dataset, open_dataset


def set_cases(
    path: Destination,
    ids: str | Sequence[str] = (),
    *,
    where: str | None = None,
    reference: Any = None,
    metadata: Mapping[str, Any] | None = None,
    expected: Mapping[str, float] | None = None,
    tag: Sequence[str] | None = None,
    untag: Sequence[str] | None = None,
    dry_run: bool = False,
    **reading: Unpack[Reading],
) -> Edited:
    """Changes the reference answer, metadata, expected scores or tags of some cases, in place.

    A new reference answer marks a case's expected scores as out of date, unless ``expected`` renews them all.

    Args:
        path: An evaly dataset, a JSON Lines or CSV file, or a file or folder of workflow cases.
        ids: The ids of the cases.
        where: A SQL condition that chooses the cases, in place of ``ids``.
        reference: The new reference answer. Empty text takes it away.
        metadata: Values to set in the metadata.
        expected: Expected scores to set, by dimension.
        tag: Tags to add.
        untag: Tags to take away.
        dry_run: Works out the diff, and writes nothing.
        **reading: How to read the file, such as ``map`` or ``encoding``.

    Returns:
        The ``diff`` of the dataset.

    Raises:
        UsageError: An id is unknown, or nothing is to be set.
        SourceError: The dataset cannot be read, or is of a kind that is not edited in place.
        OutputError: The result would be invalid, or would not be read as it was meant. Nothing is changed then.
    """
    values = ({} if reference is None else {REFERENCE: None if reference == "" else reference}) | given_values(
        metadata, expected
    )
    more, fewer = ([tags] if isinstance(tags, str) else tags or () for tags in (tag, untag))
    if not (values or more or fewer):
        raise UsageError("Nothing to set. Give --reference, --metadata, --expected, --tag or --untag.")
    if not all(map(str.strip, more)) or set(more) & set(fewer):
        raise UsageError("A --tag is blank, or is also given to --untag.")

    def values_of(case: Case) -> Values:
        old = case.tags or []
        tags = [
            *(each for each in old if each not in fewer),
            *(each for each in dict.fromkeys(more) if each not in old),
        ]
        return effective(case, values | {TAGS: tags})

    with locked_dataset(path, reading) as name:
        dataset = open_dataset(name, reading)
        changed = [(case, values_of(case)) for case in chosen_cases(dataset, ids, where)]
        return carry_out(dataset, Plan(changed), dry_run=dry_run)
