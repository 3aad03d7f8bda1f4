from spirits_tui.cli import main

main()
