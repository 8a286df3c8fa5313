import textwrap

import pytest


def sensor(**methods):
    bodies = (f"    def {name}(self, context):\n{textwrap.indent(body, ' ' * 8)}\n" for name, body in methods.items())
    return "class Wait(BaseSensorOperator):\n" + "".join(bodies)


@pytest.mark.parametrize(
    "poke",
    [
        "return os.path.exists(self.path)",
        "seen = []\nseen.append(1)\nreturn seen",
        "self.result = fetch()\nreturn bool(self.result)",
        "if self.hook is None:\n    self.hook = make()\nreturn self.hook.ready()",
        "self.s3 = self.s3 or S3Hook()\nreturn self.s3.ready()",
        "context['ti'].xcom_push(key='found', value=context['ti'].xcom_pull('upstream'))",
    ],
)
def test_a_poke_without_memory_can_be_rescheduled(profile, poke):
    assert profile(sensor(poke=poke)).reschedule_blocker is None


@pytest.mark.parametrize(
    ("poke", "reason"),
    [
        ("self.count += 1", "self.count"),
        ("same = self.size == size()\nself.size = size()\nreturn same", "self.size"),
        ("if self.start is None:\n    self.start = now()", "self.start"),
        ("if not hasattr(self, 'start'):\n    setattr(self, 'start', now())", "self.start"),
        ("self.seen.add(1)", "self.seen"),
        ("self.seen['a'] = 1", "self.seen"),
        ("seen = self.seen\nseen.append(1)", "self.seen"),
        ("new = self.last_session != row[0]\nself.last_session = row[0]", "self.last_session"),
        ("return self.helper(context)", "self.tries"),
        ("global COUNT\nCOUNT += 1", "COUNT"),
        ("SEEN.append(1)", "SEEN"),
        ("Wait.count += 1", "Wait"),
        ("type(self).count += 1", "type(self)"),
        ("return check(self)", "hands the sensor"),
        ("n = ti.xcom_pull(key='n')\nti.xcom_push('n', n + 1)", "XCom"),
        ("n = ti.xcom_pull(key=KEY)\nti.xcom_push(key=KEY, value=n + 1)", "XCom"),
    ],
)
def test_state_between_pokes_blocks(profile, poke, reason):
    assert reason in profile(sensor(poke=poke, helper="self.tries = self.tries + 1")).reschedule_blocker


def test_what_a_poke_sets_for_its_helper_is_not_state(profile):
    found = profile(sensor(poke="self.rows = fetch()\nreturn self.helper(context)", helper="return len(self.rows)"))
    assert found.reschedule_blocker is None


def test_state_in_a_base_blocks_only_if_its_poke_runs(profile):
    base = sensor(poke="self.count += 1") + "class Child(Wait):\n    def poke(self, context):\n        return "
    assert profile(base + "super().poke(context)").reschedule_blocker
    assert profile(base + "Wait.poke(self, context)").reschedule_blocker
    assert profile(base + "True").reschedule_blocker is None


@pytest.mark.parametrize(
    ("execute", "reason"),
    [
        ("self.log.info('waiting')\nsuper().execute(context)\nreturn self.found", None),
        ("if not self.deferrable:\n    return super().execute(context)\nself.defer(trigger=Trigger(start()))", None),
        ("if self.deferrable and ready():\n    self.defer()\nelse:\n    super().execute(context)", None),
        ("self.job = start()\nsuper().execute(context)", "own execute()"),
        ("try:\n    super().execute(context)\nexcept Exception:\n    pass", "own execute()"),
        ("while not self.poke(context):\n    pass", "own execute()"),
        ("if self.fast:\n    self.defer()\nsuper().execute(context)", "own execute()"),
        ("if not self.poke(context):\n    self.defer(trigger=Trigger())", "triggerer"),
    ],
)
def test_an_own_execute_blocks_unless_it_only_hands_over(profile, execute, reason):
    blocker = profile(sensor(execute=execute)).reschedule_blocker
    assert reason in blocker if reason else blocker is None


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("@only_poke\nclass Wait(FileSensor): ...\nclass Child(Wait): ...", "Wait is marked @poke_mode_only"),
        ("class WaitAsync(FileSensor): ...", "triggerer"),
        ("class Wait(Unknown, FileSensor): ...", "could not be read"),
        (sensor(pre_execute="start()"), "pre_execute()"),
    ],
)
def test_other_blockers(profile, source, reason):
    assert reason in profile(source).reschedule_blocker


@pytest.mark.parametrize(
    ("signature", "body", "forwards", "presets"),
    [
        ("*args, **kw", "super().__init__(*args, **kw)", True, {}),
        ("mode='reschedule', **kw", "super().__init__(mode=mode, **kw)", True, {"mode": "'reschedule'"}),
        ("**kw", "kw.setdefault('mode', 'poke'); super().__init__(**kw)", True, {"mode": "'poke'"}),
        ("**kw", "super().__init__(timeout=HOUR, **kw)", True, {"timeout": None}),
        ("deferrable=True, **kw", "super().__init__(**kw)", True, {"deferrable": "True"}),
        ("deferrable=conf.getboolean('a', 'b'), **kw", "super().__init__(**kw)", True, {}),
        ("**kw", "super().__init__(mode='poke', **kw)", False, {"mode": "'poke'"}),
        ("**kw", "kw['mode'] = MODE; super().__init__(**kw)", False, {"mode": None}),
        ("**kw", "kw.update(mode='poke'); super().__init__(**kw)", False, {"mode": "'poke'"}),
        ("**kw", "super().__init__(**kw); self.mode = 'poke'", False, {"mode": "'poke'"}),
        ("**kw", "kw.pop('mode', None); super().__init__(**kw)", False, {}),
        ("**kw", "kw.update(SETTINGS); super().__init__(**kw)", False, {}),
        ("**kw", "super().__init__(**SETTINGS, **kw)", False, {}),
        ("mode, **kw", "super().__init__(**kw)", False, {}),
        ("mode, **kw", "mode = 'poke'; super().__init__(mode=mode, **kw)", False, {"mode": None}),
        ("task_id, default_args", "super().__init__(task_id=task_id)", False, {}),
    ],
)
def test_whether_mode_reaches_the_base_class(profile, signature, body, forwards, presets):
    found = profile(f"class Wait(BaseSensorOperator):\n    def __init__(self, {signature}):\n        {body}")
    assert (found.forwards("mode"), found.presets) == (forwards, presets)


def test_waiting_for_the_clock_is_inherited(profile):
    assert profile("class Wait(TimeDeltaSensor): ...").waits_for_clock
    assert not profile("class Wait(FileSensor): ...").waits_for_clock
