//! The window, and the scenes that the page gives it.

use pliant::viewer::{self, Notice, Remote, ViewerDef};
use pliant::wgpu::web_sys::HtmlCanvasElement;
use pliant::{Error, Gpu, PathChoice, Scene, TriMesh};
use serde::Serialize;
use wasm_bindgen::prelude::*;

/// What is shown until the page asks for a scene, and if that is refused.
const STAGE: &str = "camera = { position = [0, 2, 7], target = [0, 1, 0], fov = 41 }\nbody.shape = 'plane'";
/// Each checkpoint of the timeline is a read-back that the next step waits for, so large worlds have none.
const TIMELINE_BYTES: usize = 32 << 20;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum News {
    Opened { name: String, text: String, is_built_in: bool },
    Saved { text: String },
    Refused { message: String, line: Option<usize> },
    Remark { message: String },
    Failed { message: String },
}

impl News {
    fn of(notice: Notice) -> Option<Self> {
        Some(match notice {
            Notice::Opened(scene) => Self::Opened {
                is_built_in: Scene::built_in_names().any(|name| name == scene.name()),
                name: scene.name().to_owned(),
                text: scene.to_toml(),
            },
            Notice::Saved(scene) => Self::Saved { text: scene.to_toml() },
            Notice::Refused(error) => {
                let line = if let Error::Scene(error) = &error { error.line } else { None };
                Self::Refused { message: error.to_string(), line }
            }
            Notice::Remark(message) => Self::Remark { message },
            Notice::Failed(error) => Self::Failed { message: error.to_string() },
            _ => return None,
        })
    }
}

#[wasm_bindgen]
pub struct Player {
    remote: Remote,
    listener: js_sys::Function,
}

#[wasm_bindgen]
impl Player {
    /// Opens the window in `canvas`. `backend` is `cpu`, `gpu`, or anything else to have it chosen. `listener` hears what happens.
    pub async fn start(
        canvas: HtmlCanvasElement,
        backend: String,
        listener: js_sys::Function,
    ) -> Result<Self, JsError> {
        let path = match backend.as_str() {
            "cpu" => PathChoice::Cpu,
            "gpu" => PathChoice::Gpu,
            _ => PathChoice::Auto,
        };
        let (def, own) = (ViewerDef { path, timeline_bytes: TIMELINE_BYTES, ..ViewerDef::default() }, listener.clone());
        let tell = move |notice| crate::call(&own, &News::of(notice));
        let remote = viewer::embed(canvas, &Gpu::request().await?, Scene::parse(STAGE, &[])?, def, tell)?;
        Ok(Self { remote, listener })
    }

    /// Plays the scene that is written in `text`.
    pub fn play(&self, text: &str) {
        self.offer(Scene::parse(text, &[]));
    }

    /// Plays a built-in scene, or a scene or a model that has been provided.
    pub fn open(&self, name: &str) {
        self.offer(Scene::open(name, &[]));
    }

    pub fn pause(&self) {
        self.remote.pause();
    }

    fn offer(&self, scene: pliant::Result<Scene>) {
        scene.map_or_else(
            |error| crate::call(&self.listener, &News::of(Notice::Refused(error))),
            |scene| self.remote.open(scene),
        );
    }
}

/// Keeps a file for scenes to name, and says whether it is a model.
#[wasm_bindgen]
pub fn provide(name: &str, bytes: Vec<u8>) -> bool {
    pliant::provide_file(name, bytes);
    TriMesh::can_load(name)
}

/// The name of each built-in scene, and what it shows.
#[wasm_bindgen]
pub fn scenes() -> JsValue {
    crate::to_js(&Vec::from_iter(Scene::built_in_list()))
}
