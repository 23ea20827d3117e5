from shelfcore.cli import main

raise SystemExit(main())
