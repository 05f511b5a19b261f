"""Reads one `bughunt.toml`, or `[tool.bughunt]`, and rejects all that it does not understand."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NoReturn

import rtoml

from bughunt.api.declarations import Rule
from bughunt.core.errors import CouldNotCheck
from bughunt.core.naming import did_you_mean
from bughunt.core.settings import THRESHOLDS, Settings
from bughunt.core.vocabulary import Seam, Severity
from bughunt.models.library import built_in, read_library, topics

VERSION = 1
_ROOT_KEYS = ("fail-on", "baseline")
_KEYS = ("version", "exclude", "include", "models", "rules", "seams", "seam-paths", "sql", *_ROOT_KEYS)
_MODEL_KEYS = ("topic", "language", "packages", "seams", "calls")
_SWITCH = ("on", "off")
_DIALECTS = {"postgres": "postgres", "postgresql": "postgres", "sqlite": "sqlite", "mysql": "mysql", "mariadb": "mysql"}


def settings_table(name: str, text: str) -> dict[str, Any] | None:
    """None for a `pyproject.toml` that has no section for bughunt."""
    is_shared = posixpath.basename(name) == "pyproject.toml"
    try:
        document = rtoml.loads(text)
    except ValueError as error:
        raise CouldNotCheck(f"{name} is not valid TOML: {' '.join(str(error).split())}") from None
    tools = document.get("tool")
    if isinstance(tools, dict) and "bughunt" in tools and (is_shared or len(document) == 1):
        return {"tool.bughunt": tools["bughunt"]} if not isinstance(tools["bughunt"], dict) else tools["bughunt"]
    return None if is_shared else document


class SettingsFile:
    """`name` is for messages, and `folder` is what its paths are relative to."""

    def __init__(self, name: str, folder: str, table: Mapping[str, Any]) -> None:
        self.name = name
        self.folder = folder
        self._table = table
        if table.get("version", VERSION) != VERSION:
            self._reject(f"this bughunt reads `version = {VERSION}`, not {table['version']!r}. Upgrade bughunt.")
        for key in table:
            self._choice("key", key, _KEYS, exact=True)
            if folder and key in _ROOT_KEYS:
                self._reject(f"`{key}` applies to the whole run. Set it at the repository's root.")

    def with_policy(self, inherited: Settings, rules: Sequence[Rule]) -> Settings:
        """Adds what holds for the files in this folder alone."""
        disabled, severities = set(inherited.disabled), dict(inherited.severities)
        for key, value in self._section("seams").items():
            seam = self._choice("seam", key, list(Seam))
            names = {rule.name for rule in rules if rule.seam == seam}
            disabled = disabled | names if self._state(key, value, _SWITCH) == "off" else disabled - names
        for key, value in self._section("rules").items():
            name = self._choice("rule", key, [rule.name for rule in rules])
            state = self._state(key, value, (*_SWITCH, *(each.label for each in Severity)))
            disabled = disabled | {name} if state == "off" else disabled - {name}
            if state not in _SWITCH:
                severities[name] = Severity[state.upper()]
        settings = self._with_dialect(inherited)._replace(disabled=frozenset(disabled), severities=severities)
        if "fail-on" in self._table:
            settings = settings._replace(fail_on=self._choice("`fail-on`", self._table["fail-on"], THRESHOLDS))
        if "baseline" in self._table:
            settings = settings._replace(baseline=self._path("baseline", self._table["baseline"]))
        return settings

    def with_paths(self, settings: Settings, read: Callable[[str], str | None]) -> Settings:
        """Adds the lists of paths, which the whole repository shares."""
        seam_paths = dict(settings.seam_paths)
        for key, value in self._section("seam-paths").items():
            seam = Seam(self._choice("seam", key, list(Seam)))
            seam_paths[seam] = (*seam_paths.get(seam, ()), *self._paths(f"seam-paths.{key}", value))
        exclude, include, models = (self._paths(k, self._table.get(k, [])) for k in ("exclude", "include", "models"))
        return settings._replace(
            seam_paths=seam_paths,
            exclude=settings.exclude + exclude,
            include=settings.include + include,
            models={**settings.models, **{path: self._model(path, read(path)) for path in models}},
        )

    def _with_dialect(self, settings: Settings) -> Settings:
        sql = {self._choice("key", k, ("dialect", "version"), exact=True): v for k, v in self._section("sql").items()}
        if "dialect" in sql:
            dialect = _DIALECTS[self._choice("dialect", sql["dialect"], _DIALECTS)]
            settings = settings._replace(dialect=dialect, dialect_version=None)
        if "version" in sql:
            major = str(sql["version"]).partition(".")[0].strip()
            if not major.isdecimal():
                self._reject(f"`sql.version` must be a number such as 16, not {sql['version']!r}.")
            settings = settings._replace(dialect_version=int(major))
        return settings

    def _model(self, path: str, text: str | None) -> str:
        if text is None:
            self._reject(f"the model {path} does not exist.")
        library = read_library(path, text)
        self._choice(f"topic in {path}", library.topic, topics(), exact=True)
        peers = built_in(library.topic)
        roles = sorted({call.role for peer in peers for call in peer.calls})
        for key in library.data:
            self._choice(
                f"key in {path}", key, sorted({*_MODEL_KEYS, *(k for peer in peers for k in peer.data)}), exact=True
            )
        for call in library.calls:
            self._choice(f"role in {path}", call.role, roles, exact=True)
            lists = [call.methods, call.get("on", []), call.get("written", [])]
            if not all(isinstance(each, list) for each in lists) or not (call.on or call.written):
                self._reject(f"each [[calls]] in {path} needs the list `methods`, and the list `on` or `written`.")
        return text

    def _section(self, key: str) -> Mapping[str, Any]:
        section = self._table.get(key, {})
        if not isinstance(section, dict):
            self._reject(f"`{key}` must be a table: write `[{key}]` on a line, and its keys below.")
        return section

    def _paths(self, key: str, value: object) -> tuple[str, ...]:
        return tuple(self._path(key, each) for each in (value if isinstance(value, list) else [value]))

    def _path(self, key: str, value: object) -> str:
        if not isinstance(value, str) or not value.strip():
            self._reject(f"`{key}` takes paths in quotes, not {value!r}.")
        path = posixpath.normpath(posixpath.join(self.folder, value.strip().replace("\\", "/").lstrip("/")))
        if path.partition("/")[0] == "..":
            self._reject(f"`{value}` in `{key}` is outside the repository.")
        return "" if path == "." else path

    def _state(self, key: str, value: object, states: Collection[str]) -> str:
        return _SWITCH[not value] if isinstance(value, bool) else self._choice(f"value of `{key}`", value, states)

    def _choice(self, what: str, value: object, known: Collection[str], *, exact: bool = False) -> str:
        name = str(value) if exact else str(value).strip().lower()
        if name not in known:
            listing = f" Use one of: {', '.join(known)}." if what != "rule" else " `bughunt rules` lists them."
            self._reject(f"unknown {what}: `{value}`.{did_you_mean(name.lower(), map(str, known)) or listing}")
        return name

    def _reject(self, problem: str) -> NoReturn:
        raise CouldNotCheck(f"{self.name}: {problem}")
