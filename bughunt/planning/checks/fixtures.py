"""The pytest fixtures that a plan's tests ask for."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from difflib import get_close_matches

from bughunt.core.naming import did_you_mean, words
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.cases import cases_in
from bughunt.planning.concern import Axis, Check, Concern, listed
from bughunt.planning.mentions import Intent
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_test
from bughunt.syntax import ir

MISSING_FIXTURE = Check("missing-fixture", Axis.CLAIMS, Severity.MEDIUM, r"fixture")
_GIVEN = Pattern(
    r"self|cls|request|cache|monkeypatch|pytestconfig|pytester|testdir|recwarn|subtests|doctest_namespace|record_\w+"
    r"|cap(?:log|sys|fd|teesys)\w*|tmp(?:_path|dir)\w*|\w*mocker|event_loop\w*|(?:unused|free)_(?:tcp|udp)_port\w*"
    r"|anyio_backend\w*|worker_id|faker"
)
"""By pytest, or by one of the plugins that `_OTHER_PLUGIN` passes over."""
_OTHER_PLUGIN = Pattern(
    r"\bpytest-(?!asyncio|cov|mock|xdist|timeout|randomly|rerun|sugar|html|json|env|watch|order|style)\w|\brespx\b"
    r"|\brequests[-_]mock\b|\bsyrupy\b|\btime[-_]machine\b|\bpyfakefs\b"
)
_OF_A_COMMON_KIND = Pattern(
    r"^[a-z]+$|_(?:client|server|mock|db|url|user|args|app|worker|name|rf|machine|factory|proc)$"
)
_MANIFEST = Pattern(r"(?:^|/)(?:pyproject\.toml|setup\.(?:py|cfg)|Pipfile|[\w/-]*requirements[\w/-]*\.(?:txt|in))$")
_TO_BE_LOOKED_UP = Pattern(r"\b(?:wh(?:at|ich)ever|adapt|adjust|confirm|actual)\b[^.\n]{0,30}\bfixtures?\b(?!/)")
_FIXTURE = Pattern(r"@[\w.]*fixture\b.*\s+(?:async )?def (\w+)")
_NEAR = 0.8
_ONLY_MARKS = Pattern(r"pytest\.mark\.(?!parametrize)")


def missing_fixtures(survey: Survey) -> Iterator[Concern]:
    """One finding a plan: its tests usually share the fixtures."""
    for code in (each for each in survey.tests if each.module.is_python):
        for case in cases_in(code):
            assert case.function
            if not (lacking := [name for name in _requested(case.function) if not _is_defined(survey, code, name)]):
                continue
            owners = [path for path in survey.holders(lacking[0]) if _defines(survey.repo.text(path), lacking[0])]
            owners = [path for path in owners if is_test(path) and path.endswith(".py")]
            is_whole = not owners and code.module.find(ir.Import, deep=True)
            near = did_you_mean(lacking[0], get_close_matches(lacking[0], _shared_fixtures(survey), cutoff=_NEAR))
            concern = MISSING_FIXTURE.at(
                survey.quote_code(code, case.function),
                code.phase.number,
                f"No fixture provides {listed(lacking)}",
                f"`{case.name}` asks for {listed(lacking)}, which neither its file, a conftest.py nor the plan "
                'defines, so pytest stops with "fixture not found".',
                f"Move `{lacking[0]}` from `{owners[0]}` to a conftest.py, or give it in the plan."
                if owners
                else f"Give the fixture in the plan, or use one that exists.{near}",
                lacking[0],
            ).doubted("the block may be only an example", unless=code.snippet.target or is_whole)
            concern = concern.doubted("a plugin may provide it", unless=not _may_be_a_plugins(survey, lacking[0]))
            is_slip = near or len(owners) == 1  # Where several test files define it, each is meant to have its own.
            concern = concern.doubted("no fixture has a near name, so it may be left to the reader", unless=is_slip)
            is_sketch = _calls_unwritten_helper(survey, case.function)
            concern = concern.doubted("the test leaves its helpers to the reader", unless=not is_sketch)
            is_spoken_of = re.search(r"(?i)\bfixtures?\b(?!/)|conftest", code.phase.prose + code.module.text)
            is_hedged = any(_TO_BE_LOOKED_UP.search(each.prose) for each in survey.plan.parts)
            concern = concern.doubted("the plan says to look its fixtures up", unless=not is_hedged)
            yield concern.doubted("the plan speaks of fixtures, and may mean to add it", unless=not is_spoken_of)
            return


def _shared_fixtures(survey: Survey) -> list[str]:
    texts = (survey.repo.text(path) for path in survey.repo.snapshot.files if path.endswith("conftest.py"))
    return sorted({name for text in texts for name in _FIXTURE.regex.findall(text)})


def _calls_unwritten_helper(survey: Survey, test: ir.Function) -> bool:
    helpers = (call.name for call in test.find(ir.Call, deep=True) if re.match(r"_\w+\(", call.text))
    return any(not (_defines(survey.plan.text, name) or survey.holders(name)) for name in helpers)


def _requested(test: ir.Function) -> list[str]:
    """Empty where something other than a fixture may fill the parameters."""
    decorators = [*test.decorators, *(test.owner.decorators if test.owner else ())]
    if not all(_ONLY_MARKS.match(each.text) for each in decorators) or (test.owner and test.owner.bases):
        return []
    params = (each for each in test.params if each.default is None and each.kind in ("positional", "keyword"))
    return [each.name for each in params if each.name and not _GIVEN.fullmatch(each.name)]


def _defines(text: str, name: str) -> bool:
    return bool(
        re.search(rf"\bdef {name}\(|(?:name=|parametrize\(\s*)[\"'][\w, ]*\b{name}\b|import .*\b{name}\b", text)
    )


def _is_defined(survey: Survey, code: Code, name: str) -> bool:
    """In the plan, or in a file whose fixtures the test may see. What other tests get from nowhere is a plugin's."""
    if _defines(survey.plan.text, name) or any(each.name == name for each in survey.names):
        return True
    made = (each.name for each in survey.files if each.intent is Intent.CREATES and each.name.endswith("conftest.py"))
    if any(all(path != each.target for each in survey.snippets) for path in made):
        return True  # The plan creates a conftest.py, and does not show it.
    texts = {path: survey.repo.text(path) for path in survey.holders(name) if path.endswith(".py")}
    owners = [path for path, text in texts.items() if _defines(text, name) and "fixture" in text]
    named = [each.name for each in survey.files if each.phase is code.phase]
    own = {path for each in (code.snippet.target, *named) for path in survey.matching(each)}
    if any(path in own or not posixpath.basename(path).startswith("test_") for path in owners):
        return True
    takes = re.compile(rf"\bdef test_\w+\([^)]*\b{name}\b")
    return any(takes.search(text) for path, text in texts.items() if path in own or not owners)


def _may_be_a_plugins(survey: Survey, name: str) -> bool:
    """A plugin's fixture has a word for a name, or is named for the plugin or for a common kind of thing."""
    manifests = (survey.repo.text(path) for path in survey.repo.snapshot.files if _MANIFEST.search(path))
    declaring = [text for text in (survey.plan.text, *manifests) if _OTHER_PLUGIN.search(text)]
    is_named_for_one = any(f"pytest-{word}" in text for text in declaring for word in words(name))
    return bool(declaring) and (is_named_for_one or bool(_OF_A_COMMON_KIND.search(name)))
