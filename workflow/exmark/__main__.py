from exmark.cli import main

main()
