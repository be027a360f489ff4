//! What the scripts in `site/` call: the window, and the check of a graphics card.

#![cfg(target_family = "wasm")]

mod doctor;
mod player;

use serde::Serialize;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| log_error(&panic.to_string())));
}

fn to_js(value: &impl Serialize) -> JsValue {
    serde_json::to_string(value).ok().and_then(|json| js_sys::JSON::parse(&json).ok()).unwrap_or_default()
}

/// Calls a listener of the page. What that throws goes to the console, and stops nothing here.
fn call(listener: &js_sys::Function, news: &impl Serialize) {
    if let Err(thrown) = listener.call1(&JsValue::NULL, &to_js(news)) {
        log_error(&format!("{thrown:?}"));
    }
}
