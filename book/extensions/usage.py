"""``{usage} COMMAND`` lists a command's arguments as the command itself declares them."""

import inspect
import re

import typer
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util.docutils import SphinxDirective

from corrlib.cli import app as commands


def verbatim(text: str) -> nodes.paragraph:
    """A paragraph in which --pairs keeps its two hyphens."""
    return nodes.paragraph(text=text.replace("`", ""), support_smartquotes=False)


class Usage(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        name = self.arguments[0]
        declared = typer.main.get_command(commands).commands
        command = declared[name]
        context = typer.Context(command, info_name=f"corrlib {name}")
        arguments = nodes.definition_list(classes=["usage"])
        # Several commands share the options of `read`, which are listed there alone.
        shared = {p.name for p in declared["read"].params} - {"file", "csv"}
        if name == "read" or not shared <= {p.name for p in command.params}:
            shared = set()
        records = [p.get_help_record(context) for p in command.params if p.name not in shared]
        for term, meaning in filter(None, records):
            arguments += nodes.definition_list_item(
                "",
                nodes.term("", "", nodes.literal(text=term.split(" <list")[0])),
                nodes.definition("", verbatim(meaning)),
            )
        call = " ".join([context.info_name, *command.collect_usage_pieces(context)])
        # Typer puts braces around what is required, and a second bracket around optional lists.
        call = re.sub(r"{(\w+)}", lambda required: required[1].upper(), call)
        call = re.sub(r"\[(\[.*\S)\]\.\.\.", r"\1", call)
        summary = map(verbatim, inspect.cleandoc(command.help).split("\n\n"))
        return [*summary, nodes.literal_block(text=call, language="text"), arguments]


class VerbatimBenchmarks(SphinxTransform):
    """The table of benchmarks names options too."""

    default_priority = 700  # before hyphens become dashes

    def apply(self) -> None:
        for table in self.document.findall(nodes.table):
            table["support_smartquotes"] = "benchmarks" not in table["classes"]


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("usage", Usage)
    app.add_transform(VerbatimBenchmarks)
    return {"parallel_read_safe": True}
