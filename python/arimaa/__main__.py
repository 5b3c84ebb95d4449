from arimaa._cli.main import main

raise SystemExit(main())
