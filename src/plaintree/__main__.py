"""`python -m plaintree` is the `plaintree` command."""

from plaintree.cli import main

if __name__ == "__main__":
    main()
