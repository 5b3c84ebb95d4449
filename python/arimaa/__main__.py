from arimaa._cli import main

raise SystemExit(main())
