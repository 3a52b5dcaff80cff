"""Python loads this into each app that the tests start, so that none can look its address up."""

import sys


def _instead():
    print("An address was looked up.", flush=True)


if "streamlit" in sys.orig_argv:
    from streamlit import net_util

    net_util.get_external_ip = net_util.get_internal_ip = _instead
    print("Look-ups are mocked.", flush=True)
