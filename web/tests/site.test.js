import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { after, test } from "node:test";
import { deflateSync, gzipSync } from "node:zlib";
import { SITE, launch } from "./browser.js";

const site = await launch();
after(site.close);

const [RED, GREEN] = [0, 1];
// Of the first slider of a scene with one soft body (pixels).
const SLIDER_ROW = 457;
const linked = (text, backend = "gpu") => `scene=${deflateSync(text).toString("base64url")}&backend=${backend}`;

const CRATE_ON_JELLY = `camera = { position = [0, 1.2, 5], target = [0, 0.8, 0] }

[[body]]
shape = "plane"

[[body]]
name = "crate"
shape = { kind = "box", size = 0.5 }
position = [0, 1.4, 0]
mass = 15
color = "#e01010"

[[soft]]
name = "jelly"
shape = { kind = "box", size = [1.2, 0.6, 1.2], resolution = 5 }
position = [0, 0.31, 0]
support = ["pressure-gas", "shape-rotating"]
color = "#10c010"
`;

const OCTAHEDRON = "mtllib gem.mtl\nusemtl green\nv 1 0 0\nv 0 1 0\nv 0 0 1\nv -1 0 0\nv 0 -1 0\nv 0 0 -1\n" +
  "f 1 2 3\nf 4 6 5\nf 2 4 3\nf 4 5 3\nf 5 1 3\nf 2 1 6\nf 4 2 6\nf 1 5 6\n";

const floating = (kind) => `world = { gravity = [0, 0, 0] }
camera = { position = [0, 0, 9], target = [0, 0, 0] }
[${kind}]
name = "ball"
shape = { kind = "sphere", radius = 0.5, subdivisions = 1 }
color = "#ff0000"
drag = 3
${kind === "soft" ? 'support = "shape-rotating"' : ""}`;

test("the download is under 5 MB", () => {
  const files = readdirSync(SITE, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const bytes = files.reduce((sum, file) => sum + gzipSync(readFileSync(`${file.parentPath ?? file.path}/${file.name}`)).length, 0);
  assert.ok(bytes > 1e6 && bytes < 5e6, `${bytes} bytes`);
});

test("built-in scenes open from the address and from the list, and move", async (t) => {
  const visit = await site.open(t, "open=burst&backend=gpu");
  // A software adapter takes seconds for a step of the larger ones.
  for (const [name, path] of [["burst", "GPU"], ["flag", "CPU"], ["jellies", "CPU"]]) {
    if (name === "flag") await visit.press("g");
    await visit.says(`${path} path`);
    if (name !== "burst") await visit.page.selectOption("#scenes", name);
    await visit.plays(name, 0.03);
    const first = await visit.shot();
    await visit.plays(name, (await visit.time()) + 0.15);
    const scenery = (await visit.shot(name)).map((pixel, index) => [pixel, first[index]]).filter(([[x, y]]) => x > 380 && y > 130 && y < 540);
    assert.ok(new Set(scenery.map(([pixel]) => pixel.slice(2).join())).size > 500, `${name} has few colours`);
    assert.ok(scenery.filter(([now, before]) => Math.abs(now[2] - before[2]) > 12).length > 200, `${name} stands still`);
    assert.match(visit.page.url(), new RegExp(`#open=${name}&backend=gpu$`));
  }
});

test("a crate lands on a jelly and stays on it, on either path", async (t) => {
  const visit = await site.open(t, linked(CRATE_ON_JELLY));
  await visit.plays("scene", 0);
  await visit.press("h");
  for (const [path, seconds] of [["GPU", 0.8], ["CPU", 0.5]]) {
    await visit.says(`${path} path`);
    await visit.plays("scene", (await visit.time()) + seconds);
    const [crate, jelly] = [await visit.blob(RED, `crate-on-jelly-${path}`), await visit.blob(GREEN)];
    assert.ok(crate.count > 3000 && jelly.count > 10_000, JSON.stringify([crate, jelly]));
    assert.ok(Math.abs(crate.x - jelly.x) < 15 && crate.y < jelly.y - 50 && crate.y > jelly.y - 130, JSON.stringify([crate, jelly]));
    await visit.press("g");
  }
  await visit.says("GPU path");
  await visit.press("t", "b", "f", "1", "3", "Space", ",", "n");
  await visit.says("paused");
  await visit.press("r");
  await visit.says("| 0.00 s | paused");
});

for (const kind of ["soft", "body"]) {
  test(`a ${kind === "soft" ? "soft" : "rigid"} body is dragged to the pointer`, async (t) => {
    const visit = await site.open(t, linked(floating(kind)));
    await visit.plays("scene", 0.05);
    const { x, y } = await visit.blob(RED);
    await visit.page.mouse.move(x, y);
    await visit.page.mouse.down();
    await visit.says("holding ball");
    await visit.page.mouse.move(x + 250, y - 110, { steps: 4 });
    await visit.eventually("the ball follows", async () => {
      const now = await visit.blob(RED, `drag-${kind}`);
      return Math.hypot(now.x - x - 250, now.y - y + 110) < 40;
    });
    await visit.page.mouse.up();
    await visit.eventually("it is let go", async () => !(await visit.title()).includes("holding"));
  });
}

test("a mistyped key is shown at its line, the scene plays on, and the link carries the mended text", async (t) => {
  const visit = await site.open(t, linked(CRATE_ON_JELLY, "cpu"));
  const { page } = visit;
  await visit.plays("scene", 0.05);
  await page.click("#edit");
  await page.fill("#text", CRATE_ON_JELLY.replace("mass = 15", "mas = 15"));
  assert.match(await page.locator("#mistake:visible").textContent(), /^scene:10: .*mas.*did you mean `mass`/);
  assert.equal(await page.locator("#lines .wrong").evaluate((line) => [...line.parentNode.children].indexOf(line) + 1), 10);
  await visit.plays("scene", (await visit.time()) + 0.1);
  await visit.shot("mistake");

  const [before, mended] = [page.url(), `# <b>é</b> & 水\n${CRATE_ON_JELLY.replace("#e01010", "#1010e0")}`];
  await page.fill("#text", mended);
  await visit.eventually("the link changes", () => page.url() !== before);
  assert.ok(await page.isHidden("#mistake"));
  await page.reload();
  await visit.plays("scene", 0.05);
  assert.equal(await page.inputValue("#text"), mended);
});

test("a link can fetch nothing, and a damaged one says so", async (t) => {
  const visit = await site.open(t, linked(`soft.shape = { kind = "mesh", file = "${site.origin}/<img src=x>.obj" }`));
  assert.match(await visit.page.locator("#mistake:visible").textContent(), /<img src=x>.obj.*only the files that are dropped/s);
  assert.deepEqual(visit.requests.filter((url) => !/(\/|\.js|\.css|\.wasm)$/.test(url.split("#")[0])), []);
  await visit.page.evaluate((fragment) => (location.hash = fragment), linked(CRATE_ON_JELLY).replace(/.{30}&/, "&"));
  await visit.page.getByText("cut short").waitFor();
});

test("a dropped model falls, and is compared side by side", async (t) => {
  const visit = await site.open(t, linked(floating("body"), "cpu"));
  await visit.plays("scene", 0);
  await visit.drop([["gem.obj", OCTAHEDRON], ["gem.mtl", "newmtl green\nKd 0.02 0.7 0.02\n"]]);
  await visit.plays("gem.obj", 0.6);
  assert.ok((await visit.blob(GREEN, "model")).count > 2000);
  await visit.press("g", "c");
  await visit.plays("compare", 0.2);
  assert.match(await visit.title(), /GPU path/);
  await visit.shot("compare");
  await visit.press("c");
  await visit.says("gem.obj");
});

test("a dropped scene is mended in the editor, and its text outlasts other scenes", async (t) => {
  const visit = await site.open(t, linked(floating("body"), "cpu"));
  const [{ page }, text] = [visit, '# Mine\nbody.shape = { kind = "mesh", file = "gem.obj" }\n'];
  await visit.plays("scene", 0);
  await visit.drop([["mine.toml", text]]);
  assert.match(await page.locator("#mistake:visible").textContent(), /^mine.toml:2: .*dropped/s);
  await visit.drop([["gem.obj", OCTAHEDRON], ["gem.mtl", ""]]);
  await page.locator("#mistake").waitFor({ state: "hidden" });
  for (const [leave, back] of [[() => visit.press("c"), () => visit.press("c")], ["burst", ""].map((name) => () => page.selectOption("#scenes", name))]) {
    await leave();
    await visit.eventually("another text", async () => (await page.inputValue("#text")) !== text);
    await back();
    await visit.eventually("my text", async () => (await page.inputValue("#text")) === text);
  }
  await visit.press("Tab");
  assert.equal(await page.evaluate(() => document.activeElement.id), "text");
});

test("a slider changes the scene, and saving puts that in the editor", async (t) => {
  const visit = await site.open(t, linked(floating("soft")));
  await visit.plays("scene", 0.05);
  await visit.page.mouse.move(125, SLIDER_ROW);
  await visit.plays("scene", (await visit.time()) + 0.05);
  await visit.page.mouse.click(130, SLIDER_ROW, { delay: 300 });
  await visit.plays("scene", (await visit.time()) + 0.1);
  await visit.press("s");
  await visit.eventually("the text has it", async () => /stiffness|damping|frequency/.test(await visit.page.inputValue("#text")));
  await visit.shot("slider");
});

test("the knife cuts a cloth, and the camera follows it", async (t) => {
  const visit = await site.open(t, linked(`camera = { position = [0, 0, 9], target = [0, 0, 0], follow = "cloth" }
    [soft]\nname = "cloth"\nshape = { kind = "sheet", size = 3, resolution = 9 }\nrotation = [90, 0, 0]\ncolor = "#ff0000"
    pins = { min = [-2, 1.4, -1], max = [2, 2, 1] }`));
  await visit.plays("scene", 0.05);
  await visit.press("h", "k");
  await visit.says("knife");
  const whole = await visit.blob(RED);
  await visit.page.mouse.move(250, 315);
  await visit.page.mouse.down();
  await visit.page.mouse.move(750, 325);
  await visit.page.mouse.up();
  await visit.eventually("its halves leave the picture", async () => (await visit.blob(RED)).count < whole.count / 2);
});

test("with no WebGPU it says how to get it", async (t) => {
  const visit = await site.open(t, "", "delete Navigator.prototype.gpu");
  assert.match(await visit.page.locator("#no-webgpu:visible").textContent(), /hardware acceleration/);
  await visit.shot("no-webgpu");
});

test("the doctor finds every kernel sound", async (t) => {
  const visit = await site.open(t, linked(floating("body"), "cpu"));
  await visit.plays("scene", 0);
  await visit.page.click("#check");
  await visit.page.locator("#verdict").filter({ hasNotText: "Checking" }).waitFor({ timeout: 1_200_000 });
  await visit.shot("doctor");
  const [saved] = await Promise.all([visit.page.waitForEvent("download"), visit.page.click("#report")]);
  const { mismatches, findings } = JSON.parse(readFileSync(await saved.path()));
  assert.deepEqual(mismatches, []);
  assert.ok(findings.length > 30 && findings.some((finding) => finding.deviation > 0));
});
