from stepsign.cli import main

main()
