"""The docs quote the source. Run this file to bring the quotations up to date.

A fenced block after `<!-- quote FILE -->` holds that module's docstring, and one after
`<!-- quote FILE NAME -->` holds that function without its docstring.
"""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
QUOTE = re.compile(
    r"(<!-- quote (\S+)(?: (\w+))? -->\n```\w*\n).*?(^```)", re.DOTALL | re.MULTILINE
)


def quotation(path, name):
    source = (ROOT / path).read_text("utf-8")
    module = ast.parse(source)
    if name is None:
        return ast.get_docstring(module) + "\n"
    (function,) = [node for node in module.body if getattr(node, "name", None) == name]
    lines, docstring = source.splitlines(keepends=True), function.body[0]
    signature = lines[function.lineno - 1 : docstring.lineno - 1]
    if len(signature) > 1:
        signature = [f"def {name}(...):\n"]
    return "".join(signature + lines[docstring.end_lineno : function.end_lineno])


def refreshed(text):
    return QUOTE.sub(lambda found: found[1] + quotation(found[2], found[3]) + found[4], text)


if __name__ == "__main__":
    for page in (ROOT / "docs").glob("*.md"):
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
