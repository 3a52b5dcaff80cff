"""Progress: labels so far, each dimension's status, and how well labellers agree."""

import streamlit as st

from judgetrust.app.draw import draw
from judgetrust.app.visit import Visit
from judgetrust.calibration.desk.progress import LabellingProgress
from judgetrust.reporting.labelling import describe_progress, describe_team


def show(visit: Visit) -> None:
    visit.heading("Progress")
    found = progress_of(visit)
    draw([*describe_progress(found), *describe_team(found)])


def progress_of(visit: Visit) -> LabellingProgress:
    with st.spinner("Comparing the judges with the labels"):
        return visit.kept(
            "progress", lambda: visit.workspace.labelling_progress(visit.run), key=visit.stamp()
        )
