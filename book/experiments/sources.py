"""Find the code and the data files that a function can reach, and digest each of them.

The search reads the source and runs none of it. It starts from the top-level definition that
holds the function, and follows every name that leads to a function, class or constant of
`PACKAGES`. A method counts if its class is reached and some reached code mentions its name.
A definition that uses ``__file__`` brings in the data files that it points to.

Comments, docstrings, annotations, formatting, the text of errors and the module in which a
definition lives do not count. Neither do the versions of other libraries.
"""

import ast
import copy
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

PACKAGES = ("corrlib", "experiments")

# The search stops at code that checks or stores what it is given, and so changes no number.
PLUMBING = (
    "corrlib.__version__",
    "corrlib.errors",
    "corrlib.findings.frame.as_findings",
    "corrlib.findings.frame.as_names",
    "corrlib.findings.frame.as_pairs",
    "corrlib.saving",
    "corrlib.storage",
    "experiments.cache",
)

_NOT_DATA = (".py", ".pyc", ".md", ".typed")
_TEXT = (".csv", ".json", ".txt")
_IGNORED_FIELDS = ("ctx", "kind", "type_comment", "type_params")


def digests(function: Callable[..., Any]) -> dict[str, str]:
    """A digest of each definition and data file that `function` can reach, by name."""
    function = inspect.unwrap(getattr(function, "func", function))  # `func` is that of a partial
    search = _Search(function.__module__)
    for statement in _parse(function.__module__).body:
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
        if first <= function.__code__.co_firstlineno <= (statement.end_lineno or first):
            for name in _defined_names(statement):
                search.follow(function.__module__, [name])
    search.mentioned.add(function.__name__)
    search.add_mentioned_members()
    if not search.found:
        raise LookupError(f"The source of {function.__qualname__} was not found.")
    return dict(sorted(search.found.items()))


class _Search:
    def __init__(self, start: str) -> None:
        self.packages = {*PACKAGES, start.partition(".")[0]}
        self.found: dict[str, str] = {}
        self.mentioned: set[str] = set()
        self.methods: list[tuple[str, str, ast.FunctionDef]] = []
        self.passed_modules: set[str] = set()

    def follow(self, module: str, path: list[str]) -> None:
        """Reach what the dotted name `path` means inside `module`."""
        label = ".".join([module, *path[:1]])
        if any(f"{label}.".startswith(f"{prefix}.") for prefix in PLUMBING):
            return
        if not path:  # the module itself is passed on, as to getattr
            self.passed_modules.add(module)
            return
        definitions, imports = _contents(module)
        if path[0] in definitions:
            self._add_definition(module, path[0], definitions[path[0]])
        if imports.get(path[0], label) != label:
            self._follow_import(imports[path[0]], path[1:])
        elif _file(label):
            self.follow(label, path[1:])
        elif path[0] not in definitions and path[0] in _lazy_names(module):
            self.follow(getattr(import_module(module), path[0]).__module__, path)

    def add_mentioned_members(self) -> None:
        """Reach the methods whose names are mentioned, which may mention more in their turn."""
        count = -1
        while count < len(self.found):
            count = len(self.found)
            for module, label, method in list(self.methods):
                if method.name in self.mentioned:
                    self._add(module, label, [method])
            for module in list(self.passed_modules):
                for name in self.mentioned & {*_contents(module)[0], *_lazy_names(module)}:
                    self.follow(module, [name])

    def _follow_import(self, target: str, rest: list[str]) -> None:
        package, *path = target.split(".")
        if package in self.packages:
            self.follow(package, path + rest)
        else:
            self.found[f"import {target}"] = _digest(target.encode())

    def _add_definition(self, module: str, name: str, statements: list[ast.stmt]) -> None:
        label, first = f"{module}.{name}", statements[0]
        # A base class, such as Keras's, may call any method, so a subclass counts as a whole.
        if label not in self.found and isinstance(first, ast.ClassDef) and not first.bases:
            methods = [node for node in first.body if _is_called_by_name(node)]
            self.methods += [(module, f"{label}.{_method_name(node)}", node) for node in methods]
            shell = copy.copy(first)
            shell.body = [node for node in first.body if node not in methods]
            statements = [shell, *statements[1:]]
        self._add(module, label, statements)

    def _add(self, module: str, label: str, statements: list[Any]) -> None:
        if label in self.found:
            return
        self.found[label] = _digest(_spell(statements).encode())
        for statement in statements:
            imports, local = _imports(statement, module), _local_names(statement)
            self.mentioned |= _mentions(statement)
            for first, *rest in _dotted_names(statement):
                if first in imports:
                    self._follow_import(imports[first], rest)
                elif first in ("__file__", "__package__"):
                    self.found |= _data_files(module, label.removeprefix(f"{module}."))
                elif first not in local:
                    self.follow(module, [first, *rest])


class _Essentials(ast.NodeTransformer):
    """Removes what cannot change a result."""

    def visit_Expr(self, node: ast.Expr) -> Any:
        if isinstance(node.value, ast.Constant):
            return None
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> Any:
        return ast.copy_location(ast.Raise(None, None), node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        # Some versions of Python put empty pieces into an f-string.
        node.values = [piece for piece in node.values if getattr(piece, "value", None) != ""]
        return self.generic_visit(node)

    def generic_visit(self, node: Any) -> Any:
        for field in ("annotation", "returns"):
            if hasattr(node, field):
                setattr(node, field, None)
        return super().generic_visit(node)


@cache
def _file(module: str) -> Path | None:
    package, *inner = module.split(".")
    spec = find_spec(package)
    top = Path(spec.origin) if spec and spec.origin else None
    if top is None or not inner:
        return top
    path = top.parent.joinpath(*inner)
    # Names are compared as text, because some file systems take `Predictor` for `predictor`.
    listed = {entry.name for entry in path.parent.glob("*")}
    if path.name in listed and (path / "__init__.py").is_file():
        return path / "__init__.py"
    return path.with_suffix(".py") if f"{path.name}.py" in listed else None


@cache
def _parse(module: str) -> ast.Module:
    path = Path(inspect.getfile(import_module(module))) if module == "__main__" else _file(module)
    return _Essentials().visit(ast.parse(path.read_bytes() if path else ""))


@cache
def _contents(module: str) -> tuple[dict[str, list[ast.stmt]], dict[str, str]]:
    """The statements that define each name of a module, and where its imported names are from."""
    definitions, imports = defaultdict(list), {}
    for statement in _parse(module).body:
        for name in _defined_names(statement):
            definitions[name].append(statement)
        if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
            imports |= _imports(statement, module)
    return dict(definitions), imports


def _lazy_names(module: str) -> list[str]:
    """The names that a module imports on first use."""
    return import_module(module).__all__ if "__getattr__" in _contents(module)[0] else []


def _defined_names(statement: ast.AST) -> set[str]:
    """The names that a statement binds or changes, as ``x = 1``, ``x[0] = 1`` and ``x.sort()``."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Expr) or isinstance(getattr(node, "ctx", None), ast.Store):
            while isinstance(node, ast.Expr | ast.Call | ast.Attribute | ast.Subscript):
                node = node.func if isinstance(node, ast.Call) else node.value
            names |= {node.id} if isinstance(node, ast.Name) else set()
    return names - _imports(statement, "").keys()


def _local_names(function: ast.AST) -> set[str]:
    """A function's parameters and plainly assigned variables, which hide the module's names."""
    if not isinstance(function, ast.FunctionDef):
        return set()
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    assigned = {
        node.id
        for line in function.body
        for target in (line.targets if isinstance(line, ast.Assign) else [])
        for node in ast.walk(target)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    shared = [node.names for node in ast.walk(function) if isinstance(node, ast.Global)]
    defaults = {path[0] for path in _dotted_names(function.args)}
    return (parameters | assigned).difference(defaults, *shared)


def _imports(statement: ast.AST, module: str) -> dict[str, str]:
    """The full name behind each name that a statement imports."""
    imports = {}
    for node in ast.walk(statement):
        if isinstance(node, ast.ImportFrom) and node.level:
            raise LookupError(f"{module} has a relative import. Write the module's full name.")
        if isinstance(node, ast.ImportFrom):
            imports |= {one.asname or one.name: f"{node.module}.{one.name}" for one in node.names}
        elif isinstance(node, ast.Import):
            for one in node.names:
                package = one.name.partition(".")[0]
                imports[one.asname or package] = one.name if one.asname else package
    return imports


def _dotted_names(node: ast.AST) -> Iterator[list[str]]:
    """Each name that the code reads, with the attributes that follow it."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes, node = [node.attr, *attributes], node.value
    if isinstance(node, ast.Name):
        yield [node.id, *attributes]
    for child in ast.iter_child_nodes(node):
        yield from _dotted_names(child)


def _mentions(statement: ast.AST) -> set[str]:
    """The attributes that the code uses, and its strings, which getattr may turn into more."""
    nodes = list(ast.walk(statement))
    strings = {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
    return strings | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def _is_called_by_name(node: Any) -> bool:
    """Whether this is a method other than those, such as __init__, that Python itself calls."""
    return isinstance(node, ast.FunctionDef) and (node.name == "__repr__" or node.name[:2] != "__")


def _method_name(method: Any) -> str:
    """A method's name, with a mark that tells a property's setter from its getter."""
    return method.name + "=" * any(_mentions(node) == {"setter"} for node in method.decorator_list)


def _spell(node: Any) -> str:
    """A syntax tree as text. Unlike that of ``ast.dump``, it is the same in all Python versions."""
    if isinstance(node, list):
        kept = (one for one in node if not isinstance(one, ast.Import | ast.ImportFrom))
        return f"[{','.join(map(_spell, kept))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = [
        f"{name}={_spell(value)}"
        for name, value in sorted(ast.iter_fields(node))
        if name not in _IGNORED_FIELDS and value is not None and value != []
    ]
    return f"{type(node).__name__}({','.join(fields)})"


@cache
def _data_files(module: str, name: str) -> dict[str, str]:
    """The files that the constant `name` points to, or else all that lie beside its module."""
    loaded = import_module(module)
    value = getattr(loaded, name, None)
    place = value if isinstance(value, Path) else Path(inspect.getfile(loaded)).parent
    files = {}
    for path in [place, *place.rglob("*")]:
        if path.is_file() and path.suffix not in _NOT_DATA and not path.name.startswith("."):
            content = path.read_bytes()
            if path.suffix in _TEXT:  # Git may have given it the line ends of Windows
                content = content.replace(b"\r\n", b"\n")
            label = f"{module}.{name}: {path.relative_to(place.parent).as_posix()}"
            files[label] = _digest(path.name.encode() + content)
    return files


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:10]
