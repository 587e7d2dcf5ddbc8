"""`python -m deftouch`."""

from deftouch.cli.main import main

raise SystemExit(main())
