"""The benchmark command. Clones are laid out as CLONES/OWNER+NAME/repo, and may be bare."""

from argparse import ArgumentParser

from benchmarks import commits, fixes, interfaces, large_change, latency, recall, scaling, scan

parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
commands = parser.add_subparsers(required=True, metavar="MEASURE")
for module in (recall, fixes, commits, latency, scan, interfaces, large_change, scaling):
    command = commands.add_parser(module.__name__.rpartition(".")[2].replace("_", "-"), help=module.__doc__)
    module.add_arguments(command)
    command.set_defaults(run=module.run)
arguments = parser.parse_args()
arguments.run(arguments)
