import { existsSync } from "node:fs";
import { chromium } from "playwright-core";
import { expect, type TestContext } from "vitest";

const BROWSERS = [
  process.env.CHROME_BIN,
  "/usr/bin/chromium",
  "/usr/bin/chromium-browser",
  "/usr/bin/google-chrome",
];

/** The flags that give a page WebGPU, on Chromium's own software driver. */
export const SOFTWARE_GPU = [
  ...["--enable-unsafe-webgpu", "--enable-features=Vulkan", "--use-angle=swiftshader"],
  ...["--use-vulkan=swiftshader", "--use-webgpu-adapter=swiftshader", "--disable-gpu-watchdog"],
];

/** A headless browser for the rest of a test. Without one the test is skipped, except in CI. */
export async function launchChromium({ skip, onTestFinished }: TestContext, args: string[] = []) {
  const executablePath = BROWSERS.find((path) => path && existsSync(path));
  if (!executablePath && !process.env.CI)
    skip("Chromium is not installed, and CHROME_BIN does not name a browser");
  expect(executablePath).toBeDefined();
  const browser = await chromium.launch({ executablePath, args });
  onTestFinished(() => browser.close());
  return browser;
}
