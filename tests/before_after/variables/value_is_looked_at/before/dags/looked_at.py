from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from vendor import VendorOperator

script = Variable.get("scripts")
script = script + "/load.sh"
LAST_RUN = Variable.get("last_run")
parts = ["a"]
PATH = "/".join([Variable.get("root"), *parts])
parts.append("b")
SHOWN = Variable.get("shown")
TESTED = Variable.get("tested")


def optional():
    return Variable.get("optional")


def command():
    name = Variable.get("name")
    return "echo {name}".format(**locals())


@task
def record():
    Variable.set("last_run", "today")
    BashOperator(task_id="inner", bash_command=f"echo {TESTED}").execute({})
    return LAST_RUN, PATH, f"{SHOWN=}"


try:
    extra = optional()
except KeyError:
    extra = ""

with DAG("looked_at", schedule=None):
    BashOperator(task_id="script", bash_command=script)
    BashOperator(task_id="padded", bash_command="echo %5s %s" % (Variable.get("width"), extra))
    BashOperator(task_id="jinja", bash_command="echo {{{{ macros.ds_add(ds, {}) }}}}".format(Variable.get("lag")))
    first = BashOperator(task_id="first", bash_command=f"echo {Variable.get('first')}")
    BashOperator(task_id="mail", bash_command=f"mail {Variable.get('mail_template')}", doc=first.bash_command)
    BashOperator(task_id="name", bash_command=command())
    VendorOperator(task_id="vendor", table=Variable.get("table"))
    record()


def rerun(context):
    BashOperator(task_id="again", bash_command=f"echo {again}").execute(context)


again = "a"
again += Variable.get("again")
DAG("rerun", schedule=None, on_failure_callback=rerun)
