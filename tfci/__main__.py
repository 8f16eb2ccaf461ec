from tfci.cli.main import main

main()
