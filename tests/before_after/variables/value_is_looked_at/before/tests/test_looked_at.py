from looked_at import TESTED


def test_tested():
    assert TESTED
