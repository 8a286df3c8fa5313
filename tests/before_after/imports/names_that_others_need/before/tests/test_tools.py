import tools

MODULE = "tools"


def test_run(monkeypatch, mocker):
    monkeypatch.setattr(tools, "pd", None)
    mocker.patch(f"{MODULE}.boto3")
    monkeypatch.setattr("dags.tools.scipy.stats", None)
