"""The labelling app for this workspace: `streamlit run app.py`, or `judgetrust label`."""

from pathlib import Path

import streamlit as st

from judgetrust.app.server import OPTIONS, show

app = st.App(lambda: show(Path(__file__).parent), **OPTIONS)
