"""A JupyterLab for tests to drive.

SCREENSHOTS names a folder for pictures of what it shows, in both themes.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from browsers import launch
from helpers import ROOT
from playwright.sync_api import expect, sync_playwright


@contextmanager
def serving(folder):
    """Yields a function that opens a notebook of `folder`. The server talks only on loopback."""
    home = {name: str(folder / ".home") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        *(
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={port}",
            "--expose-app-in-browser",
        ),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = (
        os.environ
        | home
        | {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests" / "support"), *sys.path])}
    )
    line = [sys.executable, "-m", "jupyterlab", *options]
    server = subprocess.Popen(line, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    try:
        while not (found := list(folder.glob(".home/jpserver-*-open.html"))):
            assert server.poll() is None
            time.sleep(0.1)
        about = json.loads(found[0].with_name(f"jpserver-{server.pid}.json").read_text())
        with sync_playwright() as playwright:
            browser = launch(playwright)

            def open_notebook(name, height):
                page = browser.new_page(viewport={"width": 1200, "height": height})
                page.goto(
                    f"{about['url']}lab/workspaces/{name}/tree/{name}.ipynb?token={about['token']}"
                )
                page.locator(".jp-Notebook .jp-Cell").first.wait_for(timeout=90_000)
                return page

            expect.set_options(timeout=30_000)
            yield open_notebook
            browser.close()
    finally:
        server.terminate()
        server.wait(30)


def photograph(page, name, widget=None):
    """Saves pictures of one widget, or of every output."""
    if out := os.environ.get("SCREENSHOTS"):
        outputs = (
            widget.root if widget else page.locator(".jp-Cell-outputArea:has(img, table, svg)")
        )
        for theme in ("Dark", "Light"):
            change = "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})"
            page.evaluate(change, f"JupyterLab {theme}")
            page.wait_for_timeout(2500)
            for number, output in enumerate(outputs.all()):
                output.screenshot(path=f"{out}/{name}-{theme}-{number:02}.png")
