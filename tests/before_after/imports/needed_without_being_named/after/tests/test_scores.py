from unittest import mock


@mock.patch.multiple("dags.scores", boto3=mock.DEFAULT)
def test_score(boto3):
    pass
