"""`--patches DIR`: one mail for `git am` for each patch, whose message says what it saves, proves and alters."""

import base64
import hashlib
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from email.header import Header
from email.utils import formatdate
from fnmatch import fnmatchcase
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project.source import Source
from dagfix.report.diff import file_patch
from dagfix.report.findings import in_repository
from dagfix.report.run import Run
from dagfix.report.text import visible
from dagfix.rewrite.disk.atomic import write_atomically
from dagfix.rewrite.disk.writing import encoded
from dagfix.rewrite.engine.outcome import Finding
from dagfix.rewrite.engine.saving import total
from dagfix.words import counted, some

_WIDTH = 72
_MOST_LISTED = 20


@dataclass(frozen=True)
class Patch:
    findings: Sequence[Finding]
    """None for a patch that only adds the suppression comments that the user asked for."""
    before: Mapping[Path, Source]
    """Those of its files that an earlier patch has changed."""
    after: Mapping[Path, Source]
    follows: Sequence[int]
    """The numbers of the patches that must be applied first."""


def check_patch_folder(folder: Path) -> None:
    """Call it before the work starts. Patches of another origin would end up in the same `git am`."""
    nearest = next(one for one in (folder, *folder.absolute().parents) if os.path.lexists(one))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise DagfixError(f"cannot write patches into {folder}: {nearest} is not a writable folder")
    if others := [path.name for path in sorted(folder.glob("*.patch")) if not _is_as_dagfix_wrote_it(path)]:
        raise DagfixError(
            f"{folder} holds patches that are not as dagfix wrote them ({some(others, 3)}); name another folder"
        )


def write_patches(folder: Path, patches: Sequence[Patch], run: Run) -> list[Path]:
    """They take the place of an earlier run's."""
    check_patch_folder(folder)
    mails = {
        folder / f"{number:04}-{_slug(subject_of(patch, run))}.patch": _mail(patch, f"{number}/{len(patches)}", run)
        for number, patch in enumerate(patches, 1)
    }
    for path, mail in mails.items():
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path, _first_line(mail) + mail)
    for stale in set(folder.glob("*.patch")) - mails.keys():
        stale.unlink()
    return list(mails)


def _first_line(mail: bytes) -> bytes:
    """Where git puts a commit's hash, one of the rest, which shows later whether somebody has edited the file."""
    return b"From %s Mon Sep 17 00:00:00 2001\n" % hashlib.sha256(mail).hexdigest()[:40].encode()


def _is_as_dagfix_wrote_it(path: Path) -> bool:
    first, newline, mail = path.read_bytes().partition(b"\n") if path.is_file() else (b"", b"", b"")
    return first + newline == _first_line(mail)


def _slug(subject: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", subject)[:52].strip("-")


def _mail(patch: Patch, number: str, run: Run) -> bytes:
    diff = b"".join(
        file_patch(
            # git does not patch through a link.
            in_repository(run.layout, Path(os.path.realpath(path))),
            encoded(patch.before[path]) if path in patch.before else source.saved,
            encoded(source),
        )
        for path, source in patch.after.items()
    )
    body = f"{message_of(patch, run)}\n---\n\n".encode() + diff
    # git am drops a carriage return from a plain mail.
    is_plain = b"\r" not in body
    subject = f"[PATCH {number}] {subject_of(patch, run)}"
    headers = [
        "From: dagfix <dagfix@localhost>",
        f"Date: {formatdate(localtime=True)}",
        f"Subject: {subject if subject.isascii() and '=?' not in subject else Header(subject, 'utf-8').encode()}",
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=UTF-8",
        f"Content-Transfer-Encoding: {'8bit' if is_plain else 'base64'}",
    ]
    return "\n".join([*headers, "\n"]).encode() + (body if is_plain else base64.encodebytes(body))


def subject_of(patch: Patch, run: Run) -> str:
    if not patch.findings:
        return "Mark the lines that dagfix should leave alone"
    first = max(patch.findings, key=lambda finding: finding.worth)
    more = f" (+{len(patch.findings) - 1} more)" if len(patch.findings) > 1 else ""
    room = _WIDTH - len(more)
    title = visible(f"{first.path.stem}: {first.message}")
    return textwrap.shorten(title, room, placeholder="...", break_long_words=True) + more


def message_of(patch: Patch, run: Run) -> str:
    own = replace(run, rewrite=replace(run.rewrite, findings=tuple(patch.findings))) if run.rewrite else run
    sections = {
        "Changes": [f"{run.place(finding)}: {finding.message}" for finding in patch.findings],
        "Gain": _gain(patch.findings),
        "Proof": list(_proof(patch.findings, run)),
        "What differs": list(_differences(own)) or ["Nothing, in the DAGs that Airflow builds."],
    }
    paragraphs = [_section(title, lines) for title, lines in sections.items() if patch.findings]
    if patch.follows:
        earlier = (
            f"patch {patch.follows[0]}" if len(patch.follows) == 1 else f"patches {', '.join(map(str, patch.follows))}"
        )
        paragraphs.append(textwrap.fill(f"It goes on top of {earlier}, which edited the same files.", _WIDTH))
    return "\n\n".join([*paragraphs, "Made by dagfix."])


def _section(title: str, lines: Sequence[str]) -> str:
    """Every line is indented or bulleted, so that git takes none of the user's text for the start of the diff."""
    wrapper = textwrap.TextWrapper(_WIDTH, "* ", "  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join([f"{title}:", *(wrapper.fill(visible(line)) for line in lines)])


def _gain(findings: Sequence[Finding]) -> list[str]:
    changes = [finding.change for finding in findings if finding.change]
    saved = str(total(change.saves for change in changes if change.saves))
    return _sentences([saved and f"Saves {saved}", *(change.gain[:1].upper() + change.gain[1:] for change in changes)])[
        :_MOST_LISTED
    ] or ["None in parse time."]


def _proof(findings: Sequence[Finding], run: Run) -> Iterator[str]:
    verdicts = [verdict for finding in findings if (verdict := run.verdict_on(finding))]
    if not verdicts or not run.conditions:
        yield f"None, because {run.no_evidence_because or '--no-verify was given'}."
        return
    if proved := [verdict for verdict in verdicts if verdict.status == "proved"]:
        files = sorted({file for verdict in proved for file in verdict.files})
        which = "Proved" if len(proved) == len(findings) else f"{len(proved)} of {len(findings)} changes are proved"
        yield (
            f"{which} on Airflow {run.conditions.airflow_version}: with the whole series applied, "
            f"{counted(len(files), 'DAG file')} built the same DAGs as before ({some(files, 5)})."
        )
    for verdict in verdicts:
        if verdict.doubt:
            yield f"Not proved: {run.place(verdict.finding)}, because {verdict.doubt}. {verdict.doubt.cure}"


def _differences(run: Run) -> Iterator[str]:
    """`run` has the findings of one patch."""
    yield from _sentences(change.effect for change in run.changes)
    yield from _sentences(f"Accepted with a caveat: {change.caveat}" for change in run.changes if change.caveat)
    if keys := sorted({key for change in run.changes for key in change.templated_keys}):
        yield f"Jinja inside the value of a Variable is no longer rendered: {some(keys, _MOST_LISTED)}."
    dag_ids = {rename.dag_id for change in run.changes for rename in change.renames}
    moves = [move for move in run.moves if any(fnmatchcase(move.new_dag, dag_id) for dag_id in dag_ids)]
    for move in moves[:_MOST_LISTED]:
        yield f"{move.old_dag} / {move.old_task} is now {move.new_dag} / {move.new_task}"
    if len(moves) > _MOST_LISTED:
        yield f"{counted(len(moves) - _MOST_LISTED, 'more task')} got a new id in the same way."
    for review in (review for finding in run.applied for review in finding.review):
        yield f"To review, {run.layout.relative(review.path)}:{review.line}: {review.reason}"


def _sentences(texts: Iterable[str]) -> list[str]:
    return [text.removesuffix(".") + "." for text in dict.fromkeys(texts) if text]
