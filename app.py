"""The labelling app for this workspace: `streamlit run app.py`, or `judgetrust label`."""

from pathlib import Path

from judgetrust.app.main import main

main(Path(__file__).parent)
