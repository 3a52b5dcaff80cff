"""The Streamlit labelling app."""
