"""`surefoot tasks`."""

from argparse import Namespace

from surefoot.cli import common
from surefoot.config import documents, plugins


def tasks(_: Namespace) -> None:
    paths = {name: documents.locate("task", name) for name in documents.shipped("task")} | plugins.tasks()
    common.print_rows([(name, str(documents.read(path).get("about", ""))) for name, path in paths.items()])
