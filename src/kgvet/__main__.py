from kgvet.cli import main

main()
