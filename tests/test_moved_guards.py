"""A guard that goes from a grown project is a firm finding only if the change gives it nowhere to have moved."""

import pytest

GROWN = {f"part{number}.py": "" for number in range(20)} | {"models.py": "", "urls.py": "from views import drop_shelf"}
VIEW = """
from .models import Shelf

@app.post("/shelves/drop")
%s
def drop_shelf():
    Shelf.query.delete()
"""
GUARD = """
from .models import Shelf

def require_admin(user):
    %s
"""
LOOKUP = """
from .models import Shelf

@app.post("/shelves/<shelf_id>/drop")
@login_required
def drop_shelf(shelf_id):
    Shelf.query.filter_by(id=shelf_id%s).delete()
"""
LOSSES = {
    "scope-removed": (LOOKUP % ", owner_id=current_user.id", LOOKUP % ""),
    "guard-removed": (VIEW % '@permission_required("shelves.drop")', VIEW % ""),
    "guard-emptied": (GUARD % "if not user.is_admin: raise PermissionDenied()", GUARD % "return True"),
}
NEW_GUARD = "def check_permission(user):\n    return user.rights"


@pytest.mark.parametrize(
    ("rule", "elsewhere", "severity"),
    [
        ("guard-removed", "LIMIT = 3", "high"),
        ("guard-removed", 'NEEDS = ["shelves.drop"]', "low"),
        ("guard-removed", 'CLOSED = ["drop_shelf"]', "low"),
        ("guard-removed", NEW_GUARD, "low"),
        ("scope-removed", "LIMIT = 3", "high"),
        ("scope-removed", NEW_GUARD, "low"),
        ("guard-emptied", "LIMIT = 3", "high"),
        ("guard-emptied", NEW_GUARD, "low"),
    ],
)
def test_a_guard_that_may_have_moved_is_low(project, rule, elsewhere, severity):
    old, new = LOSSES[rule]
    project.commit(GROWN | {"views.py": old, "uses.py": "from views import require_admin"})
    project.write({"views.py": new, "part1.py": elsewhere})
    assert [each["severity"] for each in project.report("diff", "--rule", rule)["findings"]] == [severity]


def test_a_lost_admin_guard_is_low_where_the_object_is_still_checked(project):
    checking = VIEW.replace("    Shelf.query", '    authorize(current_user, "drop", Shelf)\n    Shelf.query')
    project.commit(GROWN | {"views.py": checking % "@admin_required"})
    project.write({"views.py": checking % "@login_required"})
    assert [each["severity"] for each in project.report("diff", "--rule", "guard-removed")["findings"]] == ["low"]


CLASS_VIEW = """
from django.contrib.auth.mixins import LoginRequiredMixin
from django.views import View
from .models import Shelf

class drop_shelf(%sView):
    def post(self, request):
        Shelf.objects.create(**self.details())

    def details(self):
        return {%s}
"""


@pytest.mark.parametrize(("details", "severity"), [("", "high"), ('"maker": self.request.user', "low")])
def test_a_lost_guard_is_low_where_the_class_now_uses_the_caller(project, details, severity):
    project.commit(GROWN | {"views.py": CLASS_VIEW % ("LoginRequiredMixin, ", "")})
    project.write({"views.py": CLASS_VIEW % ("", details)})
    assert [each["severity"] for each in project.report("diff", "--rule", "guard-removed")["findings"]] == [severity]


ACTION = """
from rest_framework.decorators import action
from .models import Shelf

class %s:
    @action(detail=True, methods=["PUT"]%s)
    def drop_shelf(self, request, pk=None):
        Shelf.objects.filter(pk=pk).delete()
"""


@pytest.mark.parametrize(("header", "severity"), [("Shelves(ViewSet)", "high"), ("DroppingMixin", "low")])
def test_a_guard_that_a_mixin_loses_may_be_on_its_heirs(project, header, severity):
    project.commit(GROWN | {"views.py": ACTION % (header, ", permission_classes=[IsAdminUser]")})
    project.write({"views.py": ACTION % (header, "")})
    assert [each["severity"] for each in project.report("diff", "--rule", "guard-removed")["findings"]] == [severity]


OVERRIDING = """
from rest_framework.views import APIView
from .models import Shelf

class drop_shelf(APIView):
    def post(self, request):
        Shelf.objects.all().delete()
"""
OWN_CHECK = """
    def check_permissions(self, request):
        if not request.user.is_staff:
            raise PermissionDenied()
"""


@pytest.mark.parametrize(("others", "severity"), [({"models.py": ""}, "high"), (GROWN, "low")])
def test_the_base_class_takes_over_from_a_dropped_override(project, others, severity):
    project.commit(others | {"views.py": OVERRIDING + OWN_CHECK})
    project.write({"views.py": OVERRIDING})
    assert [each["severity"] for each in project.report("diff", "--rule", "guard-removed")["findings"]] == [severity]


def test_a_lost_guard_is_low_where_the_handler_asks_for_the_right_itself(project):
    asks = '    may_drop = has_permission(current_user, "drop")\n    if may_drop:\n        Shelf.query'
    asking = VIEW.replace("    Shelf.query", asks)
    project.commit(GROWN | {"views.py": asking % "@admin_required"})
    project.write({"views.py": asking % ""})
    assert [each["severity"] for each in project.report("diff", "--rule", "guard-removed")["findings"]] == ["low"]
