"""Whether what `resolve` says of a value is certain, and not just the best of several candidates."""

from __future__ import annotations

from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised_cyclic
from bughunt.resolve.values import bindings_of, definition_of, resolve
from bughunt.resolve.variables import Binding, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null


@memoised_cyclic
def is_certain(repo: Repo, node: Node) -> bool | None:
    """An object may still be of a subclass."""
    match node:
        case ir.Function() | ir.Class() | ir.Module():
            return True
        case ir.Await():
            return is_certain(repo, node.value)
        case ir.Name(id="this"):
            return node.function is not None and node.function.owner is not None
        case ir.Name(id="self" | "cls"):
            return _is_first_parameter(node)
        case ir.Call(name="super", receiver=None):
            owner = node.enclosing(ir.Class, across_functions=True)
            return bool(owner and len(owner.bases) == 1 and (not node.args or node.args[0].text == owner.name))
        case ir.Call(name="require", receiver=None):
            return isinstance(resolve(repo, node), ir.Module)
        case ir.Call():
            if isinstance(resolve(repo, node.callee), ir.Class):
                return is_certain(repo, node.callee)
            callee = callee_of(repo, node)
            return bool(callee and is_certain(repo, node.callee) and _gives_one_kind(repo, callee))
        case ir.Name() | ir.Member():
            if isinstance(node, ir.Member) and not is_certain(repo, node.base):
                return False
            bindings = [each for each in bindings_of(repo, node) if each.annotation or not is_null(each.value)]
            if not bindings:
                return isinstance(resolve(repo, node), ir.Module)
            if isinstance(node, ir.Member) and _is_class_setting(repo, node, bindings[0]):
                return False
            return len(bindings) == 1 and _binds_one_kind(repo, bindings[0], node)
    return False


def _is_first_parameter(name: ir.Name) -> bool:
    variable = variable_of(name)
    method = variable.scope if variable and len(variable.bindings) == 1 else None
    if not isinstance(method, ir.Function) or not method.params or method.params[0].name != name.id:
        return False
    marks = {dotted(each) for each in method.decorators}
    return "staticmethod" not in marks and ("classmethod" in marks) == (name.id == "cls")


def _is_class_setting(repo: Repo, read: ir.Member, binding: Binding) -> bool:
    """Subclasses replace a class's attributes and nested classes, and an enumeration or a descriptor wraps them."""
    site, holder = binding.site, binding.site.parent
    if holder is None or not isinstance(holder.parent, ir.Class) or isinstance(site, ir.Function):
        return False
    if isinstance(site, ir.Class):
        return not isinstance(definition_of(repo, read.base), ir.Class)
    if binding.annotation and binding.annotation.name != "|" and binding.value and is_null(binding.value):
        return True  # A blank for subclasses to fill, whose annotation is already untrue.
    return not binding.annotation or bool(binding.value and resolve(repo, binding.value))


def _binds_one_kind(repo: Repo, binding: Binding, use: Node) -> bool:
    site = binding.site
    if isinstance(site, ir.Function):
        return resolve(repo, use) is site or _gives_one_kind(repo, site)  # A property.
    if isinstance(site, ir.Import):
        definition = definition_of(repo, use)
        return definition is not use and bool(is_certain(repo, definition))
    if binding.value and resolve(repo, binding.value):
        return bool(is_certain(repo, binding.value))
    return isinstance(site, ir.Class) or (_names_one_type(binding.annotation) and not _is_belied(repo, binding))


def _is_belied(repo: Repo, binding: Binding) -> bool:
    """As in `mailer: Mailer = container.get(Printer)`, where the annotation is the likelier slip."""
    call, annotation = binding.value, binding.annotation
    asked = resolve(repo, call.args[0]) if isinstance(call, ir.Call) and call.args else None
    return isinstance(asked, ir.Class) and annotation is not None and asked.name not in annotation.text


def _gives_one_kind(repo: Repo, function: ir.Function) -> bool:
    if function.returns:
        is_wrapped = function.is_python and function.returns.name.endswith("Promise")  # Used with `then`, not `await`.
        return _names_one_type(function.returns) and not is_wrapped
    results = [each.value for each in function.find(ir.Return) if each.value and not is_null(each.value)]
    return len(results) == 1 and bool(is_certain(repo, results[0]))


def _names_one_type(annotation: ir.TypeRef | None) -> bool:
    return annotation is not None and all(
        sum(arg.name != "null" for arg in each.args) == 1 for each in annotation.find(ir.TypeRef) if each.name == "|"
    )
