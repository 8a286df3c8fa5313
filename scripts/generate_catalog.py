"""Writes src/dagfix/catalog/data from the source of Airflow and its providers.

    python scripts/generate_catalog.py [--cache DIR] [--only classes|upgrade]

The wheels are unpacked into the cache and read with `ast`. None of their code runs.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from dagfix.catalog.ancestry import Ancestry
from dagfix.catalog.encoding import encode
from dagfix.catalog.facts import EXECUTION_TRAITS, SUPER, ClassFacts, Method, Version
from dagfix.catalog.installed import InstalledSource
from dagfix.catalog.modules import Entry
from dagfix.catalog.moves import TARGETS, UPGRADE_DATA
from dagfix.catalog.resolver import Resolver
from dagfix.catalog.shipped import DATA, VERSIONS, file_for
from moves.release import Release
from moves.tables import tables

# The release that stands for each version, and its day: its constraints hold the providers that were newest then.
RELEASES: dict[Version, tuple[str, str]] = {
    (1, 10): ("1.10.15", "2021-03-17"),
    (2, 0): ("2.0.0", "2020-12-17"),
    (2, 1): ("2.1.0", "2021-05-21"),
    (2, 2): ("2.2.0", "2021-10-11"),
    (2, 3): ("2.3.0", "2022-04-30"),
    (2, 4): ("2.4.0", "2022-09-19"),
    (2, 5): ("2.5.0", "2022-12-02"),
    (2, 6): ("2.6.0", "2023-04-30"),
    (2, 7): ("2.7.0", "2023-08-18"),
    (2, 8): ("2.8.0", "2023-12-18"),
    (2, 9): ("2.9.0", "2024-04-08"),
    (2, 10): ("2.10.0", "2024-08-15"),
    (2, 11): ("2.11.0", "2025-05-20"),
    (3, 0): ("3.0.0", "2025-04-22"),
    (3, 1): ("3.1.0", "2025-09-25"),
    (3, 2): ("3.2.0", "2026-04-07"),
    (3, 3): ("3.3.0", "2026-07-06"),
}

# By the first version that each was published for.
PROVIDERS: dict[Version, str] = {
    (2, 0): """
        amazon apache-druid apache-hdfs apache-hive apache-livy apache-spark celery cncf-kubernetes databricks docker
        elasticsearch ftp google http imap jdbc microsoft-azure microsoft-mssql mongo mysql odbc oracle papermill
        postgres presto redis salesforce sftp slack sqlite ssh telegram
    """,
    (2, 1): "airbyte apache-beam snowflake tableau trino",
    (2, 3): "dbt-cloud",
    (2, 4): "common-sql",
    (2, 6): "apache-kafka smtp",
    (2, 8): "common-io",
    (2, 10): "common-compat",
    (2, 11): "standard",
}

# Namespaces that many distributions share, and folders that one ships by mistake.
_NOT_ONE_PACKAGE = {"google", "opentelemetry", "zope", "backports", "docs", "examples", "test", "tests", "scripts"}
_OFFERS_CLASSES = re.compile(
    r"airflow(\.models(\.baseoperator|\.skipmixin)?|\.sdk|\.providers\.common\.compat\.sdk)?"
    r"|.*\.(operators?|sensors?|hooks?|transfers)(\..*)?"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "dagfix-catalog")
    parser.add_argument("--only", choices=["classes", "upgrade"], help="write one part of the data")
    options = parser.parse_args()
    roots = {version: unpacked(version, options.cache) for version in VERSIONS}
    if options.only != "upgrade":
        write(DATA, class_files(roots))
    if options.only != "classes":
        releases = {version: Release(root) for version, root in roots.items()}
        installed = {version: installed_with(version, options.cache) for version in (VERSIONS[0], *TARGETS)}
        write(UPGRADE_DATA, tables(releases, installed))


def class_files(roots: dict[Version, Path]) -> dict[str, str]:
    histories: defaultdict[str, dict[int, Entry]] = defaultdict(dict)
    manifest = []
    for index, (version, root) in enumerate(roots.items()):
        entries = read_version(root)
        for dotted, entry in entries.items():
            histories[dotted][index] = entry
        manifest.append(f"{version[0]}.{version[1]}: {' '.join(releases_in(root))}\n")
        print(f"{RELEASES[version][0]}: {len(entries)} names", file=sys.stderr)
    return {**render(histories), "RELEASES": "".join(manifest)}


def write(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(exist_ok=True)
    for file_name, text in files.items():
        (folder / file_name).write_text(text, encoding="utf-8", newline="\n")
    for path in folder.iterdir():
        if path.is_file() and path.name not in files:
            path.unlink()


def unpacked(version: Version, cache: Path) -> Path:
    release, day = RELEASES[version]
    packages = [f"apache-airflow=={release}"]
    if version >= (3, 0):
        packages += [f"apache-airflow-core=={release}", "apache-airflow-task-sdk"]
    providers = [name for since, names in PROVIDERS.items() if since <= version for name in names.split()]
    packages += [f"apache-airflow-providers-{name}" for name in providers]
    root = cache / release
    options = ["--quiet", "--no-deps", "--no-build", "--exclude-newer", f"{day}T23:59:59Z", "--target", str(root)]
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", *options, *packages], check=True)
    return root


def installed_with(version: Version, cache: Path) -> dict[str, str]:
    """What a plain install brings today: the distribution of each top-level module, and each provider."""
    if version < (2, 0):
        # Its dependencies no longer build, so only those that it names itself count.
        (airflow,) = distributions(path=[str(unpacked(version, cache))])
        needed = [Requirement(line) for line in airflow.requires or ()]
        names = [each.name for each in needed if not each.marker or each.marker.evaluate({"extra": ""})]
        return {name.replace("-", "_"): name for name in map(canonicalize_name, names)}
    root = cache / "installed" / "{}.{}".format(*version)
    options = ["--quiet", "--python-version", "3.12", "--target", str(root), "apache-airflow=={}.{}.*".format(*version)]
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", *options], check=True)
    found = {}
    for distribution in sorted(distributions(path=[str(root)]), key=lambda each: each.name):
        name = canonicalize_name(distribution.name)
        if name.startswith("apache-airflow"):
            found[name] = name
        else:
            modules = {file.parts[0].removesuffix(".py") for file in distribution.files or () if file.suffix == ".py"}
            found |= dict.fromkeys(modules - _NOT_ONE_PACKAGE, name)
    return found


def releases_in(root: Path) -> list[str]:
    return sorted(re.sub("^apache_airflow_(providers_)?", "", path.stem) for path in root.glob("*.dist-info"))


def read_version(root: Path) -> dict[str, Entry]:
    """Every operator, sensor, hook and mixin, their bases, and the names that lead to them."""
    source = InstalledSource([root])
    resolver = Resolver([source.entry], {})
    wanted = {
        dotted: found
        for dotted in offered_names(root, source)
        if (found := resolver.resolve(dotted))
        and (found.inherits("BaseOperator", "BaseHook") or dotted.endswith("Mixin"))
    }
    slim = slimmed(set(wanted.values()))
    entries: dict[str, Entry] = {}
    pending = list(wanted)
    while pending:
        dotted = pending.pop()
        entry = source.entry(dotted)
        if dotted in entries or not entry or not resolver.resolve(dotted):
            continue
        if isinstance(entry, ClassFacts):
            entries[dotted] = slim[entry]
            pending += entry.bases
        else:
            entries[dotted] = target = (next(name for name in entry if resolver.resolve(name)),)
            pending += target
    return entries


def offered_names(root: Path, source: InstalledSource) -> Iterator[str]:
    for path in sorted(root.glob("airflow/**/*.py")):
        name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        if "example_dags" in name or not _OFFERS_CLASSES.fullmatch(name) or not (module := source.module(name)):
            continue
        for each in [module, *filter(None, map(source.module, module.star_imports))]:
            # People do import a class from a core module that merely uses it; from a provider's, hardly ever.
            members = each.names() - each.private_imports() if ".providers." in each.name else each.names()
            yield from (f"{name}.{member}" for member in sorted(members))


def slimmed(classes: set[Ancestry]) -> dict[ClassFacts, ClassFacts]:
    """Each class and base, without the facts that no answer depends on."""
    polling = {facts for each in classes if each.inherits("BaseSensorOperator") for facts in each.additions}
    rendering = {facts for each in classes if not each.inherits("BaseHook") for facts in each.additions}
    needed: defaultdict[ClassFacts, set[str]] = defaultdict(set)
    for each in classes:
        members = [(facts, name, method) for facts in each.additions for name, method in facts.methods.items()]
        # A subclass's constructor can run a property without making a call.
        start = [(facts, method) for facts, name, method in members if name == "__init__" or method.is_property]
        run = {id(method) for _, method in each.reachable(start)}
        for facts, name, method in members:
            if (facts in polling and name != "execute") or id(method) in run:
                needed[facts].add(name)
    method_names = {name for names in needed.values() for name in names}

    def slim_method(facts: ClassFacts, name: str) -> Method:
        method = facts.methods[name]
        if facts in polling and name != "__init__":
            return method
        uses = frozenset(used for used in method.uses if used.removeprefix(SUPER) in method_names)
        kept = Method(is_property=method.is_property, uses=uses)
        return replace(kept, inspects=method.inspects, calls=method.calls) if facts in rendering else kept

    def slim(facts: ClassFacts) -> ClassFacts:
        methods = {name: slim_method(facts, name) for name in needed[facts]}
        return replace(
            facts,
            methods={name: method for name, method in methods.items() if name != "__init__" or method != Method()},
            traits=facts.traits if facts in polling else facts.traits - EXECUTION_TRAITS,
        )

    return {facts: slim(facts) for facts in {facts for each in classes for facts in each.order}}


def render(histories: dict[str, dict[int, Entry]]) -> dict[str, str]:
    blocks: defaultdict[str, defaultdict[str, str]] = defaultdict(lambda: defaultdict(str))
    for dotted in sorted(histories):
        module, _, name = dotted.rpartition(".")
        blocks[file_for(dotted)][module] += f" {name} {encode(histories[dotted])}\n"
    return {
        file_name: "\n".join(f"{module}\n{modules[module]}" for module in sorted(modules))
        for file_name, modules in blocks.items()
    }


if __name__ == "__main__":
    main()
