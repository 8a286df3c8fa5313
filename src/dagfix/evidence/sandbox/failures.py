"""Says why a file did not load, and what would cure it."""

import os
import re
import signal

from dagfix.evidence.options import EvidenceOptions
from dagfix.evidence.results import LoadFailure, Site
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.veil import Veil

_NETWORK = re.compile(r"Network is unreachable|name resolution|translate host name|nodename nor servname")
_SLOW_CURE = "Move the slow work into a task, or give it longer with --file-timeout SECONDS."
_NETWORK_CURE = "Move the call into a task, or pass --allow-network."
_LENGTH = 300


def failure_in(answer: Message, veil: Veil, options: EvidenceOptions, scratch_root: str) -> LoadFailure | None:
    if "loaded" not in answer:
        return _unfinished(answer, options)
    failure = answer["loaded"]["failure"]
    if failure is None:
        return None
    kinds, message = failure["kinds"], " ".join(failure["message"].replace(f"{scratch_root}/", "").split())
    is_shown = failure.get("quotes_the_source") or veil.agrees(_message, failure["message"])
    if is_shown:
        cause = f"{kinds[0]}: {message[:_LENGTH]}".removesuffix(": ")
    else:
        cause = f"{kinds[0]} (its text is withheld, since it may come from a real value)"
    module = failure.get("module") if is_shown else None
    return LoadFailure(cause, _cure(answer, message, module or "", veil, options), Site.of(failure.get("site")))


def _message(answer: Message) -> object:
    return (answer.get("loaded", {}).get("failure") or {}).get("message")


def _unfinished(answer: Message, options: EvidenceOptions) -> LoadFailure:
    if answer.get("late"):
        cure = _NETWORK_CURE if "network" in answer else _SLOW_CURE
        cause = f"it was still loading after {options.seconds_per_file:g} s"
        return LoadFailure(cause, cure, Site.of(answer.get("stuck_at")))
    if "fault" in answer:
        return LoadFailure(f"dagfix's probe failed ({answer['fault']})", "Please report this as a fault in dagfix.")
    status = answer.get("status") or 0
    if os.WIFSIGNALED(status):
        cause = f"it crashed the process ({signal.strsignal(os.WTERMSIG(status))})"
    else:
        cause = f"it ended the process (exit status {os.WEXITSTATUS(status)})"
    return LoadFailure(cause, "Run the file with Python to see where. Airflow cannot load it either.")


def _cure(answer: Message, message: str, module: str, veil: Veil, options: EvidenceOptions) -> str:
    loaded = answer["loaded"]
    kinds = loaded["failure"]["kinds"]
    if "ImportError" in kinds or (loaded["failure"].get("in_a_package") and "network" not in answer):
        return _import_cure(module, missing="ModuleNotFoundError" in kinds)
    if "unexpected keyword argument" in message and "placeholder" not in message:
        return "Correct the call, or choose the Airflow and packages that it was written for (--airflow)."
    if "SyntaxError" in kinds:
        return "Correct the syntax, or choose a newer Python with --python X.Y."
    if "MemoryError" in kinds:
        return f"It needs more than {options.megabytes_per_file} MB: move that work into a task."
    if "SystemExit" in kinds:
        return 'Put the call under `if __name__ == "__main__":`, or list the file in .airflowignore.'
    if not options.allow_network and ("network" in answer or _NETWORK.search(message)):
        return f"It uses the network while it is parsed. {_NETWORK_CURE}"
    if "No space left on device" in message:
        return "The temporary folder is full. Free some room, or set TMPDIR to another folder."
    if "PermissionError" in kinds:
        return "DAG files may write only to temporary folders here. Move the writing into a task."
    return _values_cure(loaded, message, veil) or (
        "Put the file into the project, or open it in a task."
        if "FileNotFoundError" in kinds
        else "Correct the error, or choose the Airflow that runs these DAGs with --airflow."
    )


def _import_cure(module: str, missing: bool) -> str:
    if module.startswith("airflow.") and not module.startswith("airflow.providers"):
        return "It was written for another version of Airflow: choose that with --airflow."
    if not missing:
        return (
            "Install the versions that the project uses (--requirements FILE), or name its interpreter with --airflow."
        )
    return (
        f"Install what provides {module or 'it'} (--requirements FILE), or name the project's interpreter with "
        "--airflow. If it is the project's own, add its folder to import-roots in [tool.dagfix]."
    )


def _values_cure(loaded: Message, message: str, veil: Veil) -> str:
    """Names the keys that the error quotes, or else the last that got a placeholder."""
    quoted = [name for name, default in loaded["unset"].items() if len(default) > 3 and default in message]
    haystack = " ".join([message, *quoted])
    guessed = [(kind, key) for kind, key, how in loaded["asked"] if how == "placeholder"]
    unknown = [(kind, key) for kind, key, how in loaded["asked"] if how != "value"]
    named = [(kind, key) for kind, key in unknown if "_" + re.sub(r"\W", "_", key) in haystack]
    if not named and (not guessed or "FileNotFoundError" in loaded["failure"]["kinds"]):
        return ""
    kind, key = (named or guessed)[-1]
    key = veil.hide(key)
    give = "Give" if named else "If a placeholder is the cause, give"
    if kind == "environment":
        return f"{give} the environment variable {key} a value with --env {key}=VALUE, or --env-file FILE."
    return f"{give} the {kind.capitalize()} {key} a real value with --{kind}s FILE."
