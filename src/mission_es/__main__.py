from mission_es.cli import main

raise SystemExit(main())
