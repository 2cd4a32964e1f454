"""Drives Debian's chromium, as the reader of a report or an SVG does."""

import os
import shutil

import pytest

from driving import need


class Browser:
    """It resolves no names, so it reaches nothing but files."""

    def __init__(self, profile):
        need("chromium", "chromedriver")
        self.webdriver = pytest.importorskip("selenium.webdriver", reason="python3-selenium is not there")
        options = self.webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for argument in ["--headless=new", "--disable-gpu", "--disable-dev-shm-usage", f"--user-data-dir={profile}",
                         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
                         "--host-resolver-rules=MAP * ~NOTFOUND", "--force-prefers-reduced-motion",
                         # Chromium does not start as root otherwise.
                         *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = self.webdriver.chrome.service.Service(shutil.which("chromedriver"))
        self.driver = self.webdriver.Chrome(service=service, options=options)

    def open(self, path, width=1280, height=720, scheme="dark", scripts=True):
        self.resize(width, height)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        self.driver.get(path.as_uri())

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def value(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.value("Array.from(document.querySelectorAll(arguments[0]), (one) => one.textContent)", selector)

    def click(self, element, across=0.5, down=0.5):
        """With the mouse, at these shares of the element's width and height."""
        self.mouse_at(element, across, down).click().perform()

    def drag(self, element, start, end, down=0.5):
        pixels = round((end - start) * element.size["width"])
        self.mouse_at(element, start, down).click_and_hold().move_by_offset(pixels, 0).release().perform()

    def mouse_at(self, element, across, down):
        x, y = self.driver.execute_script("""
            const [element, across, down] = arguments;
            const place = () => {
              const box = element.getBoundingClientRect();
              return [box.left + across * box.width, box.top + down * box.height];
            };
            element.scrollIntoView({block: "nearest"});
            scrollBy(0, place()[1] - innerHeight / 2);
            return place();""", element, across, down)
        actions = self.webdriver.ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y))
        return actions

    def errors(self):
        """Failed scripts, and whatever the page's policy has refused."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]
