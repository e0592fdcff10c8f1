from lmphos.cli.main import main

main()
