from forkprobe.cli import main

main()
