"""`python -m judgetrust`."""

from judgetrust.cli.main import main

main()
