"""Starting the real commands and finding one's way on their pages, for the tests and the benchmark."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# The sharpest picture in the viewer, once it has loaded.
PICTURE = """() => {
  const image = [...document.querySelectorAll("#viewer img")].at(-1);
  if (!image?.naturalWidth) return null;
  return {...Object.fromEntries(new URL(image.src).searchParams), box: image.getBoundingClientRect()};
}"""


@contextmanager
def chromium_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1400, "height": 860})
        page.set_default_timeout(120_000)
        yield page
        browser.close()


@contextmanager
def served(*arguments):
    """Run a geoboost command, yield it with its page's address in `url`, and kill it without warning."""
    command = [sys.executable, "-m", "geoboost", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            for line in process.stderr:
                said += line
                if found := re.search(r"http://\S+", line):
                    process.url = found[0]
                    break
            else:
                raise RuntimeError(said)
            yield process
        finally:
            process.kill()


def picture(page):
    return page.wait_for_function(PICTURE).json_value()


def on_screen(shown, x, y):
    """The screen position of a ground point in the picture `shown`."""
    box, width_m = shown["box"], float(shown["width_m"])
    return (
        box["x"] + box["width"] * (0.5 + (x - float(shown["x"])) / width_m),
        box["y"] + box["height"] * (0.5 - (y - float(shown["y"])) / width_m),
    )


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()


def wait_until_saved(page):
    page.wait_for_selector("#saved:text-is('Saved')")
