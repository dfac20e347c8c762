from multicrit.cli.app import main

main()
