"""The members of a zip file, which may be compressed with Zstandard."""

import struct
import zipfile
import zlib

import pyarrow as pa

from goldframe.errors import SourceError
from goldframe.io.files import Buffer

MAX_MEMBER_BYTES = 1 << 28
MAX_EXPANSION = 500
FREE_BYTES = 1 << 27  # Up to this size, content may be any multiple of the file.

_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")


class Archive:
    """Reads the members of a zip file.

    ``zipfile`` lists them but cannot read them: it lacks Zstandard, or stops after the first frame.
    """

    def __init__(self, data: Buffer, name: str) -> None:
        self.name = name
        self._data = memoryview(data)
        self._zstandard = pa.Codec("zstd")
        try:
            with zipfile.ZipFile(pa.BufferReader(data)) as listing:
                # Of two members with one name, the later counts.
                self.members = {member.filename: member for member in listing.infolist()}
        except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
            raise SourceError(
                f"{name}: this is not a whole zip file. It may have been cut short; copy it again."
            ) from None
        self._refuse_expansion()

    def read(self, name: str) -> bytes:
        member = self.members[name]
        try:
            start = member.header_offset + _LOCAL_HEADER.size
            start += sum(_LOCAL_HEADER.unpack_from(self._data, member.header_offset))
            content = self._expanded(member, self._data[start : start + member.compress_size])
            if zlib.crc32(content) == member.CRC:
                return content
        except (struct.error, zlib.error, OSError, OverflowError):
            pass
        raise SourceError(f"{self.name}, {name}: the member is damaged. Copy the file again.")

    def _expanded(self, member: zipfile.ZipInfo, packed: memoryview) -> bytes:
        """No more than the size that the member declares."""
        if member.compress_type == _ZSTANDARD:
            content: bytes = self._zstandard.decompress(packed, member.file_size, asbytes=True)
            return content
        if member.compress_type == zipfile.ZIP_DEFLATED:
            return zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, member.file_size + 1)
        if member.compress_type == zipfile.ZIP_STORED:
            return bytes(packed[: member.file_size])
        raise SourceError(
            f"{self.name}, {member.filename}: zip method {member.compress_type} is neither deflate nor zstd."
        )

    def _refuse_expansion(self) -> None:
        sizes = [member.file_size for member in self.members.values()]
        if sum(sizes) > max(FREE_BYTES, MAX_EXPANSION * len(self._data)) or max(sizes, default=0) > MAX_MEMBER_BYTES:
            raise SourceError(
                f"{self.name}: its {len(self._data):,} bytes would expand to {sum(sizes):,}. The limits are "
                f"{MAX_EXPANSION} times the file's size and {MAX_MEMBER_BYTES >> 20} MiB for one member. "
                "If the log is sound, `inspect log convert --to json` writes it in a form that needs no expanding."
            )
