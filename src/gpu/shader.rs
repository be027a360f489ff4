//! Composes a shader from files of plain WGSL, and from the structs and constants that Rust owns.

use std::fmt::Write;

use glam::Vec4;

use super::Gpu;
use super::shared::{Field, Layout, Shared};

/// The text of a file under `shaders/`.
macro_rules! wgsl {
    ($path:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $path))
    };
}
pub(crate) use wgsl;

/// A value that can be a WGSL constant.
pub trait Constant {
    fn wgsl(&self) -> String;
}

impl Constant for u32 {
    fn wgsl(&self) -> String {
        format!("{self}u")
    }
}

impl Constant for f32 {
    fn wgsl(&self) -> String {
        format!("{self:e}f")
    }
}

impl Constant for Vec4 {
    fn wgsl(&self) -> String {
        format!("vec4f({})", self.to_array().map(|x| x.wgsl()).join(", "))
    }
}

impl<T: Constant, const N: usize> Constant for [T; N] {
    fn wgsl(&self) -> String {
        format!("array({})", self.each_ref().map(T::wgsl).join(", "))
    }
}

/// `ContactBody` gives `contact_body`.
fn snake_case(name: &str) -> String {
    let words: Vec<_> =
        name.as_bytes().chunk_by(|_, next| !next.is_ascii_uppercase()).map(String::from_utf8_lossy).collect();
    words.join("_").to_lowercase()
}

pub struct Shader {
    pub name: &'static str,
    pub source: String,
    /// The shared structs declared in it.
    pub layouts: Vec<Layout>,
}

impl Shader {
    pub fn new(name: &'static str) -> Self {
        Self { name, source: String::new(), layouts: Vec::new() }.file(wgsl!("common/math.wgsl"))
    }

    pub fn file(mut self, text: &str) -> Self {
        self.source.push_str(text);
        self.source.push('\n');
        self
    }

    /// Adds a part that several shaders share.
    pub fn with(self, part: fn(Self) -> Self) -> Self {
        part(self)
    }

    pub fn constant(self, name: &str, value: impl Constant) -> Self {
        self.file(&format!("const {name} = {};", value.wgsl()))
    }

    /// Declares the values of a `shared_enum!`, each with `prefix` before its name.
    pub fn constants(self, prefix: &str, values: &[(&str, u32)]) -> Self {
        values.iter().fold(self, |shader, &(name, value)| shader.constant(&format!("{prefix}{name}"), value))
    }

    /// Declares the struct `T`.
    pub fn declare<T: Shared>(mut self) -> Self {
        let layout = T::layout();
        let mut text = format!("struct {} {{\n", layout.name);
        for Field { name, wgsl, .. } in &layout.fields {
            let _ = writeln!(text, "    {name}: {wgsl},");
        }
        self.layouts.push(layout);
        self.file(&(text + "}"))
    }

    /// Declares the struct `T`, its size `T_QUADS`, and `load_t(address)`, which reads one from the binding `arena`.
    pub fn record<T: Shared>(self, arena: &str) -> Self {
        let Layout { name, size, fields } = T::layout();
        let read = |field: &Field| {
            let lanes = &"xyzw"[field.offset % 16 / 4..][..field.size / 4];
            format!("bitcast<{}>({arena}[address + {}u].{lanes})", field.wgsl, field.offset / 16)
        };
        let arguments = fields.iter().map(read).collect::<Vec<_>>().join(",\n        ");
        let lower = snake_case(name);
        self.declare::<T>()
            .constant(&format!("{}_QUADS", lower.to_uppercase()), (size / size_of::<super::Quad>()) as u32)
            .file(&format!("fn load_{lower}(address: u32) -> {name} {{\n    return {name}(\n        {arguments});\n}}"))
    }

    /// The same for a record in the binding `arena`, with `store_t(address, value)` too.
    pub fn stored<T: Shared>(self) -> Self {
        let Layout { name, fields, .. } = T::layout();
        let mut text = format!("fn store_{}(address: u32, value: {name}) {{\n", snake_case(name));
        for quad in fields.chunk_by(|a, b| a.offset / 16 == b.offset / 16) {
            let words = |field: &Field| {
                format!("bitcast<{}>(value.{})", ["u32", "vec2u", "vec3u", "vec4u"][field.size / 4 - 1], field.name)
            };
            let words = quad.iter().map(words).collect::<Vec<_>>().join(", ");
            let _ = writeln!(text, "    arena[address + {}u] = vec4u({words});", quad[0].offset / 16);
        }
        self.record::<T>("arena").file(&(text + "}"))
    }

    /// Has a `storageBarrier` publish what was written to the binding `name`. Vulkan promises that only of a buffer that is declared so,
    /// which slows all reads of it. A device that cannot declare it is left as it is.
    pub fn with_coherent(mut self, name: &str, gpu: &Gpu) -> Self {
        let declaration = format!("var<storage, read_write> {name}:");
        let place = self.source.find(&declaration).expect("the shader has that binding");
        if gpu.device().features().contains(wgpu::Features::MEMORY_DECORATION_COHERENT) {
            self.source.insert_str(place, "@coherent ");
        }
        self
    }

    pub fn compile(&self, gpu: &Gpu) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(self.source.as_str().into());
        gpu.device().create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(self.name), source })
    }
}
