"""What `judgetrust label` has Streamlit run. Alone in its folder, which goes on the import path."""

import sys
from pathlib import Path

from judgetrust.app.main import main

root, run, labeler = sys.argv[1:]
main(Path(root), run=run, labeler=labeler)
