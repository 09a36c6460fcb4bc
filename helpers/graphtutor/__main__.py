"""`python -m graphtutor` is the `graphtutor` command."""

from graphtutor.cli import main

raise SystemExit(main())
