from lmphos.cli.main import command

command()
