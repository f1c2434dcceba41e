import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

// Only for what will never appear: a busy machine can take long over anything.
const PATIENCE_MS = 120_000;

/**
 * Calls `use` with a function that opens a local file in the headless browser that CHROMIUM names.
 * Fails if a page reports an error or asks the network for anything.
 */
export async function withBrowser(use) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
    timeout: 0,
  });
  const problems = [];

  try {
    await use(async (file, options = {}) => {
      const viewport = { width: 1360, height: 900 };
      const page = await browser.newPage({ viewport, offline: true, ...options });
      page.setDefaultTimeout(PATIENCE_MS);
      page.on("pageerror", (error) => problems.push(error.stack));
      page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
      page.on("request", (request) => request.url().startsWith("http") && problems.push(request.url()));
      await page.goto(pathToFileURL(file).href);
      return page;
    });
  } finally {
    await browser.close();
  }
  assert.deepEqual(problems, []);
}
