"""Opens a report in Chromium, and works its controls."""

from contextlib import contextmanager


@contextmanager
def opened(browser, file, fragment=""):
    """Offline. The page may ask for nothing and log nothing."""
    with browser.new_context(offline=True) as context:
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(file.as_uri() + fragment)
        yield page
        assert {url for url in requests if not url.startswith("data:")} == {file.as_uri()}
        assert errors == []


def choose(page, **filters):
    for name, value in filters.items():
        page.select_option(f"#filters [name={name}]", value)


def saved_review(page):
    with page.expect_download() as saving:
        page.click("#save")
    return saving.value.path().read_bytes().decode("utf-8-sig")
