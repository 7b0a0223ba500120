"""Starting the real commands and finding one's way on their pages, for the tests and the benchmark."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from threading import Thread

import cv2
import numpy as np
from playwright.sync_api import sync_playwright
from werkzeug.serving import make_server

from geoboost.workbench.app import Workbench, workbench_app

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# The sharpest picture in the viewer, once the page has all that it asked for.
PICTURE = """() => {
  const {picture, view, size, photo, ground} = store.state;
  const image = [...document.querySelectorAll("#viewer img")].at(-1);
  if (!image?.naturalWidth || picture?.photo !== photo || ground.photo !== photo) return null;
  const spare_m = picture.width_m - size.width * view.metresPerPixel;
  const isSharp = spare_m > 0 && spare_m < 0.2 * picture.width_m;
  const isHere = 2 * Math.max(Math.abs(picture.x - view.x), Math.abs(picture.y - view.y)) <= spare_m;
  return isSharp && isHere && {...picture, box: image.getBoundingClientRect()};
}"""


@contextmanager
def chromium_page(*flags):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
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


@contextmanager
def hosted(opener):
    """Serve a job from this process, and yield its address."""
    server = make_server("127.0.0.1", 0, workbench_app(Workbench(opener)), threaded=True)
    Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/"
    finally:
        server.shutdown()


def open_page(page, url=None):
    """Without a `url`, after a reload. The tests read the page's state, but change it only as a user does."""
    if url:
        page.goto(url)
    page.evaluate("async () => { window.store = await import(new URL('static/store.js', location)); }")


def state(page, part):
    return page.evaluate("(part) => store.state[part]", part)


def picture(page):
    return page.wait_for_function(PICTURE).json_value()


def on_screen(page, x, y):
    """Where the viewer's picture shows this point of the ground."""
    shown = picture(page)
    box = shown["box"]
    return (
        box["x"] + box["width"] * (0.5 + (x - shown["x"]) / shown["width_m"]),
        box["y"] + box["height"] * (0.5 - (y - shown["y"]) / shown["height_m"]),
    )


def click(page, x, y, **how):
    page.mouse.click(*on_screen(page, x, y), **how)


def drag(page, start, end):
    """From one point of the ground to another."""
    start, end = on_screen(page, *start), on_screen(page, *end)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def go_to(page, text):
    page.keyboard.press("g")
    page.keyboard.type(text)
    with page.expect_response("**/view?*"):
        page.keyboard.press("Enter")
    return picture(page)


def screen(page):
    """The viewer's pixels as (row, column, blue-green-red)."""
    return cv2.imdecode(np.frombuffer(page.locator("#viewer").screenshot(), np.uint8), cv2.IMREAD_COLOR)


def wait_until_saved(page):
    page.wait_for_function("() => !store.state.pending.length")


@contextmanager
def before_the_answer(page):
    """The first new mark of this block reaches the server only after it."""
    wait_until_saved(page)
    held = []
    page.route("**/marks?*", lambda route: held.append(route), times=1)
    yield
    assert state(page, "pending")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()


def wait_for_crater(page, row):
    """Until this row of the queue is selected and in view."""
    page.wait_for_selector(f"#chips [data-row='{row}'][aria-pressed=true]")
    picture(page)
