import sys

from boltprof.cli import main

sys.exit(main())
