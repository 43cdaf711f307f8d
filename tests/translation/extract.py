"""Finds the templates and labels in the source, by the calls that they are passed to."""

import ast
import re
from functools import cache

import loader

LAYERS = ("panels", "operators", "jobs", "bridge", "properties", "solvers")
TEMPLATES = {
    "Message": (0,),
    "Report": (0,),
    "SakugaError": (0,),
    "_join": (0,),
    "caption": (0,),
    "check_size": (0, 3, 4),
    "check_usable": (1,),
    "hint": (1,),
    "report_with_kept": (0,),
    "objects.named": (1,),
    "present": (1,),
    "problem": (1,),
    "sample_frames": (2,),
    "section": (2,),
}
"""The positions at which each function takes a template."""
WITH_ARGUMENTS = ("Message", "Report", "SakugaError", "caption")
"""After the template, these take an argument for each of its blanks."""
LABELS = {"_step": (2,), "main_action": (2,)}
"""The same for labels that Blender translates, which are otherwise passed by keyword."""
NO_PROSE = ("bridge/shading/", "solvers/humanoid/", "jobs/crowd/clip_names.py")
"""Their words are the names of sockets, bones and actions."""


@cache
def of_sakuga():
    """The syntax tree of each source file, by its path."""
    paths = [path for each in LAYERS for path in sorted((loader.ROOT / each).rglob("*.py"))]
    paths += [loader.ROOT / "errors.py", loader.ROOT / "messages.py"]
    return {
        path.relative_to(loader.ROOT).as_posix(): ast.parse(path.read_text("utf-8"))
        for path in paths
    }


def calls(trees):
    """Each call, with its file and the function's name."""
    for path, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call):
                name = ast.unparse(node.func)
                yield path, name if name in TEMPLATES else name.rpartition(".")[2], node


def templates(trees):
    """Each template that Sakuga translates, and a file that has it."""
    found = _literals(_arguments(trees, TEMPLATES))
    for noun, path in _literals(_arguments(trees, {"counted": (1,)})).items():
        found |= {f"{{}} {noun}": path, f"{{}} {noun}s": path}
    return found


def labels(trees):
    """Each literal that a layout is given for Blender to translate, and a file that has it."""
    return _literals(_label_arguments(trees))


def malformed(trees):
    """Where a text is put together before it is translated, or its arguments do not fit it."""
    given = [*_arguments(trees, TEMPLATES), *_label_arguments(trees)]
    found = [
        (path, node)
        for path, node in given
        if isinstance(node, ast.JoinedStr | ast.BinOp)
        or (isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("format", "join"))
    ]
    for path, name, call in calls(trees):
        if name in WITH_ARGUMENTS and call.args:
            texts = _literals((path, each) for each in _branches(call.args[0]))
            if any(text.count("{}") != len(call.args) - 1 for text in texts):
                found.append((path, call))
    return [f"{path}:{node.lineno}" for path, node in found]


def stray_prose(trees):
    """Each string that reads like part of a sentence and is no template, and a file that has it."""
    skipped = {node for _, node in _arguments(trees, TEMPLATES | {"counted": (1,)})}
    for _, name, call in calls(trees):
        skipped.update(call.args if name in ("ValueError", "print") else ())
    found = {}
    for path, tree in trees.items():
        for node in () if path.startswith(NO_PROSE) else ast.walk(tree):
            if isinstance(node, ast.Expr | ast.JoinedStr):  # A docstring, or an f-string's pieces.
                skipped.update(ast.iter_child_nodes(node))
            if isinstance(node, ast.Constant | ast.JoinedStr) and node not in skipped:
                pieces = (each.value for each in getattr(node, "values", [node]))
                text = "".join(each if isinstance(each, str) else "{}" for each in pieces)
                is_code = " = " in text or text.startswith('["')
                if re.search(r"[A-Za-z] [a-z]+\b|[}'] [a-z]+ ", text) and not is_code:
                    found[text] = path
    return found


def _arguments(trees, table):
    for path, name, call in calls(trees):
        for position in table.get(name, ()):
            for argument in call.args[position : position + 1]:
                yield from ((path, each) for each in _branches(argument))


def _label_arguments(trees):
    yield from _arguments(trees, LABELS)
    for path, _, call in calls(trees):
        named = {each.arg: each.value for each in call.keywords}
        if path.startswith(("panels/", "operators/")) and "translate" not in named:
            for key in {"text", "heading", "placeholder"} & named.keys():
                yield from ((path, each) for each in _branches(named[key]))


def _branches(node):
    return _branches(node.body) + _branches(node.orelse) if isinstance(node, ast.IfExp) else [node]


def _literals(arguments):
    return {node.value: path for path, node in arguments if isinstance(node, ast.Constant)}
