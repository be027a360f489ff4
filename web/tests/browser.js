// Serves target/site, and opens it in headless Chromium on its software WebGPU.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { PNG } from "pngjs";

export const [SITE, SHOTS] = ["site", "site-shots"].map((name) => fileURLToPath(new URL(`../../target/${name}`, import.meta.url)));
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" };
const FLAGS = "--enable-unsafe-webgpu --enable-features=Vulkan --use-vulkan=swiftshader --use-angle=swiftshader --use-webgpu-adapter=swiftshader";
// A software adapter may take this long to compile a scene's kernels (ms).
const PATIENCE = 180_000;

export async function launch() {
  const server = createServer((request, response) => {
    const path = new URL(request.url, "http://localhost").pathname.replace(/\/$/, "/index.html");
    try {
      const body = readFileSync(SITE + path);
      response.writeHead(200, { "content-type": TYPES[extname(path)] }).end(body);
    } catch {
      response.writeHead(404).end();
    }
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium", args: FLAGS.split(" ") });
  mkdirSync(SHOTS, { recursive: true });
  const origin = `http://localhost:${server.address().port}`;
  return { origin, open: (...rest) => Visit.open(browser, origin, ...rest), close: () => browser.close().then(() => server.close()) };
}

// One tab. When its test ends, its console must have had no warning or error.
class Visit {
  complaints = [];
  requests = [];

  static async open(browser, origin, test, fragment, script = "") {
    const visit = new Visit();
    const page = (visit.page = await browser.newPage({ viewport: { width: 1000, height: 600 } }));
    page.setDefaultTimeout(PATIENCE);
    page.on("console", (line) => ["warning", "error"].includes(line.type()) && visit.complaints.push(line.text()));
    page.on("pageerror", (error) => visit.complaints.push(error.message));
    page.on("request", (request) => visit.requests.push(request.url()));
    test.after(() => page.close().then(() => assert.deepEqual(visit.complaints, [])));
    await page.addInitScript(script);
    await page.goto(`${origin}/#${fragment}`);
    return visit;
  }

  async eventually(what, holds) {
    for (const start = Date.now(); !(await holds()); await sleep(150)) {
      assert.deepEqual(this.complaints, []);
      assert.ok(Date.now() - start < PATIENCE, `${what}: the window says "${await this.title()}"`);
    }
  }

  // What a native window has as its title.
  async title() {
    return (await this.page.getAttribute("canvas", "alt")) ?? "";
  }

  says(words) {
    return this.eventually(words, async () => (await this.title()).includes(words));
  }

  async time() {
    return Number((await this.title()).match(/([\d.]+) s/)?.[1]);
  }

  plays(name, seconds) {
    return this.eventually(`${name} at ${seconds} s`, async () => (await this.title()).includes(`| ${name} |`) && (await this.time()) >= seconds);
  }

  async press(...keys) {
    await this.page.focus("canvas");
    for (const key of keys) await this.page.keyboard.press(key);
  }

  // Each file is its name and its text.
  drop(files) {
    return this.page.evaluate((files) => {
      const dataTransfer = new DataTransfer();
      for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
      document.querySelector("canvas").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }, files);
  }

  // The page's pixels as [x, y, red, green, blue]. With a name, the picture is kept.
  async shot(name) {
    const bytes = await this.page.screenshot();
    if (name) writeFileSync(`${SHOTS}/${name}.png`, bytes);
    const { width, height, data } = PNG.sync.read(bytes);
    return Array.from({ length: width * height }, (_, index) => [index % width, Math.floor(index / width), ...data.subarray(4 * index, 4 * index + 3)]);
  }

  // How many pixels below the header are plainly of one channel, and their middle.
  async blob(channel, name) {
    const leads = ([, y, ...levels]) => y > 50 && levels[channel] > 70 && levels.every((level, own) => own === channel || 2 * level < levels[channel]);
    const pixels = (await this.shot(name)).filter(leads);
    const [x, y] = [0, 1].map((axis) => pixels.reduce((sum, pixel) => sum + pixel[axis], 0) / pixels.length);
    return { count: pixels.length, x, y };
  }
}
