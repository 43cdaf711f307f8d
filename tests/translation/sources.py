"""Finds the messages and labels in the source, by following each back from where it is shown."""

import ast
import re
from collections import defaultdict
from functools import cache
from itertools import product

import loader

FLOORS = ("panels", "operators", "jobs", "bridge", "properties", "solvers", "errors.py")
SHOWN = {"SakugaError", "Report", "Progress", "language.label", "language.report"}
SHOWN |= {"language.tooltip"}
NO_PROSE = (
    *("paints.py", "toon_shaders.py", "outline_shells.py", "outline_widths.py"),
    "conventions.py",
)
"""Their words are the names of sockets and bones."""
BLANK = "{}"
_NAME = re.compile(r"\.name$|^path\b|\.join\((names\)|\(\w+\.name )")
FUNCTIONS = (ast.FunctionDef, ast.Module)


class Source:
    def __init__(self, paths):
        self.nodes, self.calls, self.functions = [], defaultdict(list), defaultdict(list)
        self.constants, self.bound = defaultdict(list), defaultdict(list)
        for path in paths:
            tree = ast.parse(path.read_text("utf-8"))
            self._index(tree, tree, tree, path)
        self._open, self._reached, self._found = set(), set(), {}

    def messages(self):
        """Each template that Sakuga translates, and a file that has it."""
        given = [
            call.args[0]
            for call in self.nodes
            if isinstance(call, ast.Call) and call.args
            if ast.unparse(call.func) in SHOWN
        ]
        self._found = {}
        for node in given:
            self._keep(self._texts(node))
        for function in (each for each in self.nodes if isinstance(each, ast.FunctionDef)):
            if function.returns and ast.unparse(function.returns) == "Iterator[Loss]":
                for loss in _results(function):
                    self._keep(self._texts(loss, (0,)))
        return self._found

    def labels(self):
        """Each text that a layout is given for Blender to translate, and a file that has it."""
        self._found = {}
        for node in self.nodes:
            if node.path.parent.name not in ("panels", "operators"):
                continue
            named = _named_values(node)
            if "translate" not in named:
                for key in {"text", "heading", "placeholder"} & named.keys():
                    self._keep(self._texts(named[key]))
        return self._found

    def strays(self, labels):
        """Prose to which neither of those led and that is no label, so that none is lost."""
        self._found = {}
        for node in [each for each in self.nodes if each not in self._reached]:
            if isinstance(node, ast.Constant | ast.JoinedStr) and _is_prose(node):
                self._keep(each for each in self._texts(node) if not _is_among(each[0], labels))
        return self._found

    def unquoted_names(self):
        """Each message that shows a name or a path without quotes, and which blank that is."""
        known, found = self.messages(), set()
        for node in (each for each in self.nodes if isinstance(each, ast.JoinedStr)):
            blanks = [each for each in node.values if isinstance(each, ast.FormattedValue)]
            for number, blank in enumerate(blanks):
                if _template(node) in known and _NAME.search(ast.unparse(blank.value)):
                    is_bare = not _is_wordless(blank) and not self._is_quoted(blank.value)
                    found |= {(_template(node), number)} if is_bare else set()
        return found

    def untranslated_calls(self):
        """Where an operator speaks to Blender itself, and not through the language."""
        calls = [*self.calls["poll_message_set"], *self.calls["report"]]
        return [
            f"{call.path}:{call.lineno}"
            for call in calls
            if ast.unparse(call.func).startswith(("self.", "cls."))
            if not ast.unparse(call.args[-1]).startswith("language.")
        ]

    def _is_quoted(self, node):
        return any(text == f"'{BLANK}'" for text, _ in self._texts(node))

    def _index(self, node, parent, scope, path):
        node.parent, node.scope, node.path = parent, scope, path
        self.nodes.append(node)
        match node:
            case ast.Call():
                self.calls[_name(node.func)].append(node)
            case ast.FunctionDef():
                self.functions[node.name].append(node)
            case ast.Assign():
                for target in node.targets:
                    self._bind(scope, target, node.value)
            case ast.AnnAssign(value=ast.expr()) | ast.NamedExpr():
                self._bind(scope, node.target, node.value)
            case ast.AugAssign():
                self._bind(scope, node.target, node)
            case ast.For() | ast.comprehension():
                self._bind(scope, node.target, node.iter, is_loop=True)
        for child in ast.iter_child_nodes(node):
            self._index(child, node, node if isinstance(node, FUNCTIONS) else scope, path)

    def _bind(self, scope, target, value, is_loop=False, places=()):
        """`places` leads from the value to the name's part of it; None is any item."""
        places = (*places, None) if is_loop else places
        if isinstance(target, ast.Tuple):
            for place, each in enumerate(target.elts):
                self._bind(scope, each, value, places=(*places, place))
        elif isinstance(target, ast.Subscript):
            self._bind(scope, target.value, value, places=places)
        elif isinstance(target, ast.Name):
            self.bound[scope, target.id].append((value, places))
            if isinstance(scope, ast.Module) and None not in places:
                self.constants[target.id].append((value, places))

    def _keep(self, texts):
        for text, path in texts:
            for part in text.split("; ") + ["{}; {}"] * ("; " in text):
                if re.search("[A-Za-z]", part) or (part != BLANK and BLANK in part):
                    self._found.setdefault(part, path)

    def _values(self, node):
        """What a name may stand for: its assignments, or the arguments that are passed for it."""
        scope = node.scope
        while True:
            found = self.bound[scope, node.id]
            if isinstance(scope, ast.Module):
                return found or (self.constants[node.id] if node.id.isupper() else [])
            if found := found + [(each, ()) for each in self._arguments(scope, node.id)]:
                return found
            scope = scope.scope

    def _arguments(self, function, name):
        ordered = [each.arg for each in function.args.args if each.arg not in ("self", "cls")]
        for call in self.calls[function.name]:
            if function in self._called(call):
                yield from (each.value for each in call.keywords if each.arg == name)
                if name in ordered:
                    yield from call.args[ordered.index(name) :][:1]
                elif function.args.vararg and function.args.vararg.arg == name:
                    yield from call.args[len(ordered) :]

    def _called(self, call):
        """Of the functions of that name, those that the call may mean."""
        found = self.functions[_name(call.func)]
        methods = [each for each in found if isinstance(each.parent, ast.ClassDef)]
        plain = [each for each in found if each not in methods]
        if isinstance(call.func, ast.Name):
            return [each for each in plain if each.path == call.path] or plain
        return [each for each in plain if each.path.stem == _name(call.func.value)] or methods

    def _texts(self, node, places=()):
        """The templates that an expression may give, each with its file."""
        if (node, places) in self._open:
            return []
        self._open.add((node, places))
        try:
            return list(dict.fromkeys(self._follow(node, places)))
        finally:
            self._open.remove((node, places))

    def _follow(self, node, places):
        inner = []
        match node:
            case ast.Constant(value=str()):
                self._reached.add(node)
                yield node.value, node.path
            case ast.JoinedStr():
                self._reached.add(node)
                yield from self._joined(node, [each.value for each in node.values])
            case ast.BinOp(op=ast.Add()) if _is_text(node):
                yield from self._joined(node, [node.left, node.right])
            case ast.BinOp(op=ast.Add()):
                inner = [(node.left, places), (node.right, places)]
            case ast.BinOp(op=ast.Mult()):
                yield from (*(texts := self._texts(node.left)), *[("", node.path)] * bool(texts))
            case ast.AugAssign(op=ast.Add()) if _is_text(node.value):
                yield from self._joined(node, [BLANK, node.value])
            case ast.Call():
                yield from self._result(node, places)
            case ast.Name():
                inner = [(value, (*path, *places)) for value, path in self._values(node)]
            case ast.Attribute(attr=name):
                inner = [(value, (*path, *places)) for value, path in self._attributes(name)]
            case ast.IfExp():
                inner = [(node.body, places), (node.orelse, places)]
            case ast.BoolOp():
                inner = [(each, places) for each in node.values]
            case ast.Tuple() | ast.List():
                chosen = node.elts[places[0] :][:1] if places and places[0] is not None else None
                inner = [(each, places[1:]) for each in chosen or node.elts]
            case ast.GeneratorExp() | ast.ListComp():
                inner = [(node.elt, places[1:])]
            case ast.Subscript() | ast.Starred() | ast.NamedExpr() | ast.AugAssign():
                inner = [(node.value, places)]
            case ast.Dict():
                inner = [(each, places) for each in node.values]
        for each, path in inner:
            yield from self._texts(each, path[:4])

    def _attributes(self, name):
        """The constants of modules and classes that have that name, and what properties return."""
        return self.constants[name] + [
            (value, ())
            for function in self.functions[name]
            if any(_name(each) == "property" for each in function.decorator_list)
            for value in _results(function)
        ]

    def _result(self, call, places):
        name = _name(call.func)
        if name == "counted":
            yield from ((f"{BLANK} {noun}s", path) for noun, path in self._texts(call.args[1]))
        elif name == "title":
            yield from ((text.title(), path) for text, path in self._texts(call.func.value))
        elif name == "zip" and len(places) > 1 and places[1] is not None:
            yield from self._texts(call.args[places[1]])
        elif name == "enumerate":
            yield from self._texts(call.args[0], (None, *places[2:])) if places[1:2] == (1,) else ()
        elif name == "values" and isinstance(call.func, ast.Attribute):
            yield from self._texts(call.func.value)
        elif name == "join":
            if isinstance(between := call.func.value, ast.Constant) and between.value.strip():
                self._keep([(BLANK + between.value + BLANK, call.path)])
            yield from self._texts(call.args[0])
        elif not ast.unparse(call.func).startswith("language."):
            for function in self._called(call):
                if function.returns and "str" in re.findall(r"\w+", ast.unparse(function.returns)):
                    for value in _results(function):
                        yield from self._texts(value, places)

    def _joined(self, node, parts):
        choices = [[part] if isinstance(part, str) else self._choices(part) for part in parts]
        return (("".join(each), node.path) for each in product(*choices))

    def _choices(self, node):
        """A choice of wording makes whole sentences. Any other part is a message of its own."""
        if isinstance(node.parent, ast.FormattedValue) and _is_wordless(node.parent):
            return [BLANK]
        values = [each for each, _ in self._values(node)] if isinstance(node, ast.Name) else [node]
        match values:
            case [ast.IfExp() as chosen] if chosen.scope is node.scope:
                return [*self._wording(chosen.body), *self._wording(chosen.orelse)]
        texts = self._texts(node)
        if any(text.startswith((" ", ",", ";")) or text.endswith(" ") for text, _ in texts):
            return [text for text, _ in texts]
        self._keep(texts)
        return [BLANK]

    def _wording(self, node):
        if isinstance(node, ast.Constant | ast.JoinedStr):
            return [text for text, _ in self._texts(node)] or [BLANK]
        return self._choices(node)


def _name(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _is_text(node):
    """Whether adding it lengthens a text, and not a list."""
    match node:
        case ast.BinOp():
            return _is_text(node.left) or _is_text(node.right)
        case ast.IfExp():
            return _is_text(node.body)
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def _template(node):
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(each.value if isinstance(each.value, str) else BLANK for each in parts)


def _is_prose(node):
    if isinstance(node.parent, ast.Expr | ast.JoinedStr) or node.path.name in NO_PROSE:
        return False
    if isinstance(node.parent, ast.Call) and _name(node.parent.func) in ("ValueError", "print"):
        return False
    text = _template(node)
    is_code = " = " in text or text.startswith('["')
    return bool(re.search(r"[A-Za-z] [a-z]+\b|[}'] [a-z]+ ", text)) and not is_code


@cache
def pattern(template):
    return re.compile(".+".join(map(re.escape, template.split(BLANK))))


def _is_among(template, texts):
    return template in texts or any(map(pattern(template).fullmatch, texts))


def _is_wordless(blank):
    """A formatted number, or a name in quotes."""
    parts = ["", *(str(each.value) for each in blank.parent.values), ""]
    before, _, after = parts[blank.parent.values.index(blank) :][:3]
    return blank.format_spec or (before.endswith("'") and after.startswith("'"))


def _results(function):
    found = (each for each in ast.walk(function) if isinstance(each, ast.Return | ast.Yield))
    return [each.value for each in found if each.value]


def _named_values(node):
    """A call's keyword arguments, or a dictionary that is to become them."""
    if isinstance(node, ast.Call):
        return {each.arg: each.value for each in node.keywords}
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {key.value: value for key, value in pairs if isinstance(key, ast.Constant)}
    return {}


@cache
def of_sakuga():
    floors = [loader.ROOT / each for each in FLOORS]
    return Source([path for each in floors for path in sorted(each.rglob("*.py")) or [each]])
