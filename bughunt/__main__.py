from bughunt.cli.main import run

run()
