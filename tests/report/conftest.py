import shutil

import pytest


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """An offline browser tab. A console error, a dialogue or any network request fails the test."""
    context = chromium.new_context(offline=True, viewport={"width": 1280, "height": 800})
    tab = context.new_page()
    faults = []

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:", "about:")):
            faults.append(f"request for {request.url}")

    def note_dialogue(dialogue):
        faults.append(f"dialogue: {dialogue.message}")
        dialogue.dismiss()

    tab.on("request", note_request)
    tab.on("dialog", note_dialogue)
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield tab
    context.close()
    assert not faults
