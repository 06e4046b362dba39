"""Files that hold named arrays. Nothing is unpickled, and no size is believed unchecked."""

import io
from typing import BinaryIO

from softdeep.files.arrays import matlab, npz, octave, tensors
from softdeep.files.arrays.limits import MAX_BYTES, SizeLimit
from softdeep.files.scalars import Array
from softdeep.files.streams import remaining_bytes

# The first bytes of a .safetensors file are a length, and may look like any other mark.
_READERS = (
    (tensors.is_safetensors, tensors.read_safetensors),
    (npz.is_npz, npz.read_npz),
    (npz.is_npy, npz.read_npy),
    (matlab.is_mat, matlab.read_mat),
    (octave.is_octave, octave.read_octave),
)


def is_container(start: bytes) -> bool:
    """Return whether the first 128 bytes of a file are those of one that holds arrays."""
    return any(recognises(start) for recognises, _ in _READERS)


def read_arrays(file: BinaryIO, *, max_exact: int = MAX_BYTES) -> dict[str, Array] | None:
    """Return the arrays in a .mat, .npz, .npy or .safetensors file; the content tells which.

    The one array of a .npy file, or of SciPy's sparse .npz, is named ``"array"``. For any other
    kind of file the result is None, and the file is back at its start unless it is a pipe.
    """
    file = rewindable(file)
    start = file.read(128)
    file.seek(0)
    for recognises, read in _READERS:
        if recognises(start):
            return read(file, SizeLimit(max_exact))
    return None


def rewindable(file: BinaryIO) -> BinaryIO:
    """Return `file` or, if it is a pipe, its content."""
    if remaining_bytes(file) is not None:
        return file
    content, limit = io.BytesIO(), SizeLimit()
    while block := file.read(1 << 20):
        limit.take(content.write(block))
    content.seek(0)
    return content
