"""Run `spinecad` with Slicer's Python and packages:

Slicer --no-splash --no-main-window --python-script Resources/Scripts/headless.py -- analyze scan.nrrd --out results
"""

import sys
import traceback
from pathlib import Path


def main() -> int:
    # Slicer idles for ever after a script that raises. Only sys.exit ends it.
    try:
        sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
        from SpineCADLib.panel import child

        return child.run(sys.argv[2:] if sys.argv[1:2] == ["--"] else sys.argv[1:])
    except BaseException:
        traceback.print_exc()
        return 1


if __name__ == "__main__":
    sys.exit(main())
