from deploy import dag


def test_host():
    assert dag.get_task("push").env["HOST"] == "localhost"
