import pytest


@pytest.fixture
def file(tmp_path):
    """Write text or bytes to a file."""

    def write(content, name="reviews.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write
