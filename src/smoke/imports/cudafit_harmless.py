"""Tells the statements that only prepare or check imports from those that do a script's work."""

import ast
import re
from typing import Dict, Optional, Set

FUNCTIONS = re.compile(
    r"""(os\.path|os\.environ|sys\.path|sys\.modules|platform|packaging\.version|distutils\.version|typing)\.[\w.]+
    | os\.(getcwd|getenv|putenv|chdir) | site\.addsitedir | pathlib\.(Pure)?Path(\.cwd|\.home)?
    | inspect\.(getfile|getsourcefile|currentframe) | (py)?rootutils\.(setup|find)_root
    | matplotlib\.use | matplotlib\.pyplot\.switch_backend | warnings\.(filterwarnings|simplefilter)
    | importlib\.util\.find_spec | importlib[._]metadata\.version | pkg_resources\.(parse_version|get_distribution)
    | collections\.namedtuple | logging\.getLogger | types\.ModuleType | torch\.cuda\.is_available
    | [\w.]*(__version__|sys\.version|sys\.platform)\.\w+
    | str|int|float|bool|len|tuple|list|set|dict|any|all|hasattr|getattr|setattr|isinstance""",
    re.X,
)
VERSION_CHECKS = re.compile(r"([\w.]+\.)?(check_min_version|require_version|digit_version)")
# Methods of the strings and paths that harmless statements make.
METHODS = set(
    """absolute as_posix endswith exists expanduser format is_dir is_file join joinpath lower lstrip partition
    relative_to resolve rsplit rstrip split startswith strip upper with_name""".split()
)


def dotted_name(node: ast.AST) -> Optional[str]:
    if isinstance(node, ast.Attribute):
        base = dotted_name(node.value)
        return base and f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def names_in(node: ast.AST) -> Set[str]:
    """Every name and dotted name, with each of its beginnings."""
    return {name for name in map(dotted_name, ast.walk(node)) if name}


def is_about_versions(node: ast.AST) -> bool:
    return any(
        name.endswith(("__version__", "version_info")) or VERSION_CHECKS.fullmatch(name) for name in names_in(node)
    )


def is_main_guard(node: ast.AST) -> bool:
    test = node.test if isinstance(node, ast.If) else None
    is_equality = isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.Eq, ast.In))
    return test is not None and is_equality and "__name__" in names_in(test) and "'__main__'" in ast.dump(test)


class Harmless:
    """Follows one file's imports and definitions, to know what its calls mean."""

    def __init__(self) -> None:
        self.origins: Dict[str, str] = {}
        self.path_helpers: Set[str] = set()

    def learn(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.split(".")[0]
                self.origins[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            self.origins.update({each.asname or each.name: f"{node.module}.{each.name}" for each in node.names})
        elif isinstance(node, ast.FunctionDef) and self.changes_search(node) and self.allows(node):
            self.path_helpers.add(node.name)

    def full_name(self, name: str) -> str:
        first, dot, rest = name.partition(".")
        return self.origins.get(first, first) + dot + rest

    def changes_search(self, node: ast.AST) -> bool:
        return any(self.full_name(name) in ("sys.path", "os.environ") for name in names_in(node))

    def allows_call(self, call: ast.Call) -> bool:
        name = dotted_name(call.func) or ""
        if FUNCTIONS.fullmatch(self.full_name(name)) or VERSION_CHECKS.fullmatch(name) or name in self.path_helpers:
            return True
        if name == "map":
            return bool(call.args) and dotted_name(call.args[0]) in ("int", "str")
        if not isinstance(call.func, ast.Attribute) or name.split(".")[0] in self.origins:
            return False
        # With one argument, replace() is a path's, and moves a file.
        return call.func.attr in METHODS or (call.func.attr == "replace" and len(call.args) == 2)

    def allows(self, node: ast.AST) -> bool:
        return all(
            self.allows_call(each)
            if isinstance(each, ast.Call)
            else not isinstance(each, (ast.While, ast.Yield, ast.Await))
            for each in ast.walk(node)
        )
