from dagfix.cli.main import main

main()
