import pytest

from invstore.errors import masked


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("--catalog=postgresql://me:a@b/c@host:1/db", "--catalog=postgresql://me:***@host:1/db"),
        ("postgresql://host/db?password=a&user=me", "postgresql://host/db?password=***&user=me"),
        ("tcp://host:8786", "tcp://host:8786"),
        ("design=grid/sigma=1.toml", "design=grid/sigma=1.toml"),
    ],
)
def test_an_address_is_shown_whole_except_for_its_password(address, shown):
    assert masked(address) == shown
