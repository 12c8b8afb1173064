from nightfold.cli.main import run

run()
