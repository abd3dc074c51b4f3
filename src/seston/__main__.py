from seston.cli import main

main()
