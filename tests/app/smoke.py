"""Labels one result in an app that is already starting over a fresh example workspace.

python -m tests.app.smoke PORT
"""

import sys

from playwright.sync_api import sync_playwright

from tests.app.driving import CHROMIUM, Address, Tab, launch_chromium


def label_one(tab):
    tab.open().page.get_by_label("Your name").fill("smoke test")
    tab.page.keyboard.press("Enter")
    assert tab.ready().text(".reader").strip(), "The result is not shown."
    tab.press(*"y" * tab.page.locator(".question").count())
    # A new connection, so the count comes from the labels that the app has stored.
    tab.page.reload()
    subtitle = tab.ready().text(".subtitle")
    assert subtitle.startswith("1 labelled by smoke test"), subtitle
    assert not tab.errors, tab.errors


def main(port):
    if CHROMIUM is None:
        sys.exit("This check needs chromium on PATH.")
    app = Address(int(port))
    if not app.comes_up():
        sys.exit(f"Nothing is listening at {app.url}.")
    with sync_playwright() as playwright:
        label_one(Tab(launch_chromium(playwright), app))


if __name__ == "__main__":
    main(*sys.argv[1:])
