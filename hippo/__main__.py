from hippo.cli.main import program

program()
