import pytest

from plaintree import DataError, read_table


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """The columns of a file with this content, as lists."""
    return lambda content, **options: read_table(saved(content), **options).to_dict(as_series=False)


@pytest.fixture
def refusal(read):
    """The one line with which a file of this content is refused."""

    def refuse(content, **options):
        with pytest.raises(DataError) as caught:
            read(content, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refuse
