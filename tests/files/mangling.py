"""Damage, as a hypothesis strategy."""

from hypothesis import strategies as st

_PATCHES = st.binary(max_size=4) | st.sampled_from(
    [bytes([byte]) for byte in b'\0\1\5\x08\x0e\x0f\x7f\x80\xff-09[]{},"\n e/']
    + [b"\xff\xff\xff\x7f", b"\xff" * 4, b"1e999999999", b"9" * 5000, b"NaN", b"null", b"[]"]
)


@st.composite
def damaged(draw, content):
    """Overwrite, insert, delete or cut off, in up to three places."""
    data = bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        at, patch = draw(st.integers(0, len(data))), draw(_PATCHES)
        data[at : at + draw(st.sampled_from([len(patch)] * 4 + [0, 1, 8, len(data)]))] = patch
    return bytes(data)
