// The dialog that checks the graphics card's kernels against their twins on the CPU.

import { doctor } from "./engine/pliant_web.js";
import { download, element } from "./page.js";

const [dialog, rows, progress, verdict, save] = ["doctor", "findings", "progress", "verdict", "report"].map(element);
let isRunning = false;

function addRow({ finding, is_sound, total }) {
  const row = rows.insertRow();
  for (const text of [finding.check, finding.deviation?.toExponential(1) ?? "not a number", is_sound ? "ok" : "MISMATCH"]) {
    row.insertCell().textContent = text;
  }
  row.classList.toggle("wrong", !is_sound);
  row.scrollIntoView({ block: "nearest" });
  [progress.max, progress.value] = [total, rows.children.length];
}

function describe({ mismatches, findings, adapter }) {
  const caveat = adapter.software ? " This is a software adapter, and not a card." : "";
  if (mismatches.length === 0) return `All ${findings.length} checks agree with the CPU path, and repeat.${caveat}`;
  const stages = (suspects) => [...new Set(suspects.map((own) => own.stage))].slice(0, 4).map((stage) => `; suspect ${stage}`).join("");
  const first = mismatches.slice(0, 3).map(({ check, problem, suspects }) => `${check}: ${problem}${stages(suspects)}`);
  return [`The device failed ${mismatches.length} of the checks. The report has them all.${caveat}`, ...first].join("\n");
}

export async function check() {
  dialog.showModal();
  if (isRunning) return;
  [isRunning, save.disabled, progress.value, verdict.textContent] = [true, true, 0, "Checking…"];
  rows.replaceChildren();
  try {
    const report = await doctor(addRow, () => new Promise((resolve) => setTimeout(resolve, 2)));
    const { vendor, architecture, device, description } = (await navigator.gpu.requestAdapter({ powerPreference: "high-performance" })).info;
    const whole = { system: navigator.userAgent, card: { vendor, architecture, device, description }, ...report };
    save.onclick = () => download("pliant-doctor.json", JSON.stringify(whole, null, 2));
    [save.disabled, verdict.textContent] = [false, describe(report)];
  } catch (error) {
    verdict.textContent = `It could not be checked: ${error.message}`;
  }
  isRunning = false;
}

element("close").onclick = () => dialog.close();
