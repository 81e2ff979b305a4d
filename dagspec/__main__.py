from dagspec.cli import run

run()
