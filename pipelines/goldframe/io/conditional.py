"""Reads and replaces one S3 object on condition that nobody has changed it in between."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from goldframe.io import storage

if TYPE_CHECKING:
    from obstore.store import S3Store


def version_of(path: str) -> str | None:
    """The object's ETag, or None where there is no object."""
    with _client(path) as (store, key):
        try:
            return store.head(key)["e_tag"]
        except FileNotFoundError:
            return None


def put_if_unchanged(path: str, data: bytes, version: str | None) -> bool:
    """Writes the object if ``version_of`` would still give ``version``, and says whether it did."""
    from obstore.exceptions import AlreadyExistsError, PreconditionError

    with _client(path) as (store, key):
        try:
            store.put(key, data, mode={"e_tag": version} if version else "create", use_multipart=False)
        except (AlreadyExistsError, PreconditionError):
            # A request whose answer was lost is sent again, and then fails against its own first try.
            return storage.entry(path) is not None and storage.read(path) == data
    return True


@contextmanager
def _client(path: str) -> Iterator[tuple["S3Store", str]]:
    from obstore.exceptions import BaseError
    from obstore.store import S3Store

    bucket, _, key = storage.key(path).partition("/")
    settings: dict[str, Any] = {"region": storage.s3().region or "us-east-1"}
    if endpoint := storage.s3_endpoint():
        settings["endpoint"] = (endpoint if "://" in endpoint else f"https://{endpoint}").rstrip("/")
    if not os.environ.get("AWS_ACCESS_KEY_ID"):
        settings["credential_provider"] = _credentials_from_files_or_role
    with storage.writing(path):
        try:
            yield S3Store(bucket, client_options={"allow_http": True}, **settings), key
        except BaseError as error:
            raise OSError(str(error).partition("\n")[0]) from None


def _credentials_from_files_or_role() -> dict[str, Any]:
    """obstore reads no profile from ``~/.aws``, so the AWS SDK finds the credentials that PyArrow would."""
    from botocore.session import Session

    if not (found := Session().get_credentials()):
        raise OSError("No AWS credentials were found")
    frozen = found.get_frozen_credentials()
    return {
        "access_key_id": frozen.access_key,
        "secret_access_key": frozen.secret_key,
        "token": frozen.token,
        "expires_at": None,
    }
