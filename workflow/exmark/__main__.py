from exmark.runner.cli import main

main()
