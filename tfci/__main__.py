import sys

from tfci.cli.main import main

sys.exit(main())
