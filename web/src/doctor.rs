//! Checks each kernel against its twin on the CPU, as `pliant doctor` does.

use pliant::lab::{Check, Finding, Mismatch};
use pliant::{AdapterSummary, Gpu};
use serde::Serialize;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[derive(Serialize)]
struct Progress<'a> {
    finding: &'a Finding,
    is_sound: bool,
    total: usize,
}

#[derive(Serialize)]
struct Report {
    version: &'static str,
    adapter: AdapterSummary,
    mismatches: Vec<Mismatch>,
    findings: Vec<Finding>,
}

/// Runs the checks on a device of their own until that fails, if it does, and gives the report. `listener` hears of each, and `pause`
/// gives a promise to await while the device works.
#[wasm_bindgen]
pub async fn doctor(listener: js_sys::Function, pause: js_sys::Function) -> Result<JsValue, JsError> {
    let (gpu, checks) = (Gpu::request().await?, Check::all());
    let (mut findings, mut mismatches) = (Vec::new(), Vec::new());
    let pause =
        async || _ = JsFuture::from(js_sys::Promise::resolve(&pause.call0(&JsValue::NULL).unwrap_or_default())).await;
    for check in &checks {
        match check.run_polling(&gpu, &pause).await {
            Ok(finding) => {
                crate::call(
                    &listener,
                    &Progress { is_sound: finding.is_sound(), finding: &finding, total: checks.len() },
                );
                findings.push(finding);
            }
            Err(error) => {
                mismatches.push(Mismatch::failure(&check.name, &error));
                break;
            }
        }
    }
    mismatches.extend(Mismatch::all(&findings));
    gpu.device().destroy();
    Ok(crate::to_js(&Report { version: env!("CARGO_PKG_VERSION"), adapter: gpu.summary(), mismatches, findings }))
}
