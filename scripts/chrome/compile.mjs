// Compiles the WGSL files named as arguments with Dawn, which is Chrome's WebGPU. It needs no graphics card.
// Prints each error and warning, and exits with 1 if there was any.
import { readFileSync } from "node:fs";
import { create } from "webgpu";

const dawn = create(["backend=null"]);
const device = await (await dawn.requestAdapter()).requestDevice();
let complaints = 0;
for (const file of process.argv.slice(2)) {
  const code = readFileSync(file, "utf8");
  device.pushErrorScope("validation");
  const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
  await device.popErrorScope();
  for (const { type, lineNum, message } of messages) {
    console.error(`${file}:${lineNum}: ${type}: ${message}\n${code.split("\n")[lineNum - 1] ?? ""}`);
    complaints += 1;
  }
}
process.exit(complaints === 0 ? 0 : 1);
