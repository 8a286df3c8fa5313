from airflow.sensors.base import BaseSensorOperator, poke_mode_only

_ATTEMPTS = []


def count_attempt():
    _ATTEMPTS.append(1)
    return len(_ATTEMPTS)


class Ready(BaseSensorOperator):
    def poke(self, context):
        return True


class Closed(Ready):
    def __init__(self, task_id, default_args=None):
        super().__init__(task_id=task_id)


class Launching(Ready):
    def execute(self, context):
        self.launch()
        return super().execute(context)


class Counting(Ready):
    def poke(self, context):
        return count_attempt() > 3


class Eager(Ready):
    def __init__(self, poke_interval=10, **kwargs):
        super().__init__(poke_interval=poke_interval, **kwargs)


class Bounded(Ready):
    def __init__(self, **kwargs):
        super().__init__(timeout=900, **kwargs)


@poke_mode_only
class Holding(Ready):
    pass
