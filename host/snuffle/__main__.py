from snuffle.cli import main

main()
