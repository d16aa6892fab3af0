"""``python -m isocost`` is the ``isocost`` command."""

from isocost.cli.app import main

if __name__ == "__main__":
    main()
