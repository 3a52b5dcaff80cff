"""What `judgetrust label` has Streamlit run. Alone in its folder, which goes on the import path."""

import sys
from pathlib import Path

import streamlit as st

from judgetrust.app.server import OPTIONS, show

root, run, labeler = sys.argv[1:]
app = st.App(lambda: show(Path(root), run=run, labeler=labeler), **OPTIONS)
