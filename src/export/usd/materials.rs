//! Writes a mesh's texture coordinates, colours and `UsdPreviewSurface` materials, and the files of their textures.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::{Number, PrimWriter, list, vector};
use crate::base::Result;
use crate::base::output::{Draft, FolderDraft, cannot_write};
use crate::export::objects::Objects;
use crate::export::surface::Surface;
use crate::geometry::paint::BaseColor;

/// The textures of a stage, as PNG files in a folder beside it. Each is named by its pixels, so none replaces another.
#[derive(Default)]
pub struct TextureFiles {
    folder: Option<FolderDraft>,
    /// The path of each from the stage, by its address.
    paths: FxHashMap<usize, String>,
}

impl TextureFiles {
    pub fn write(stage: &Path, objects: &Objects) -> Result<Self> {
        // These would end an asset's path, or be taken for a part of one.
        let stem = stage
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| c.is_control() || "@\\[]<>`".contains(c), "_");
        let (name, mut files) = (format!("{stem}.textures"), Self::default());
        let folder = stage.with_file_name(&name);
        let surfaces = objects
            .soft
            .iter()
            .map(|object| &object.surface)
            .chain(objects.bodies.iter().map(|object| &object.surface));
        for texture in surfaces.flat_map(|surface| &surface.materials).filter_map(|material| material.texture.as_ref())
        {
            if files.paths.contains_key(&texture.address()) {
                continue;
            }
            let draft = files.folder.take().map_or_else(|| FolderDraft::create(&folder), Ok)?;
            let pixels = texture.pixels();
            let file_name =
                format!("{:016x}.png", xxhash_rust::xxh3::xxh3_64_with_seed(&pixels, pixels.width().into()));
            let written = File::create(files.folder.insert(draft).path().join(&file_name)).and_then(|file| {
                let mut file = BufWriter::new(file);
                pixels
                    .write_to(&mut file, image::ImageFormat::Png)
                    .map_err(io::Error::other)
                    .and_then(|()| file.flush())
            });
            written.map_err(cannot_write(&folder))?;
            files.paths.insert(texture.address(), format!("./{name}/{file_name}"));
        }
        Ok(files)
    }

    pub fn publish_with(self, stage: Draft) -> io::Result<()> {
        match self.folder {
            Some(folder) => folder.publish_with(stage, |_| false),
            None => stage.publish(),
        }
    }
}

impl<W: Write> PrimWriter<'_, W> {
    /// Ends the mesh that is called `name`, whose colour is `color` unless it is painted.
    pub(super) fn surface(&mut self, name: &str, surface: &Surface, color: Vec3) -> io::Result<()> {
        let corners = surface.faces.iter().flat_map(|face| face.corners.map(|corner| (corner, face.material as usize)));
        if surface.has_uvs {
            let uvs =
                corners.clone().map(|(corner, _)| format!("({}, {})", Number(corner.uv.x), Number(1.0 - corner.uv.y)));
            self.line(format_args!("texCoord2f[] primvars:st = {} (interpolation = \"faceVarying\")", list(uvs)))?;
        }
        if surface.has_colors {
            let colors = corners.map(|(corner, material)| {
                vector(corner.color.linear() * surface.materials[material].factor.unwrap_or(color))
            });
            self.line(format_args!(
                "color3f[] primvars:displayColor = {} (interpolation = \"faceVarying\")",
                list(colors)
            ))?;
        }
        let mut faces = vec![Vec::new(); surface.materials.len()];
        if !faces.is_empty() {
            surface.faces.iter().enumerate().for_each(|(index, face)| faces[face.material as usize].push(index));
        }
        let used = Vec::from_iter((0..faces.len()).filter(|&number| faces.len() == 1 || !faces[number].is_empty()));
        let path = |number: usize| format!("/World/{name}/material{number}");
        if let [only] = used[..] {
            self.line(format_args!("rel material:binding = <{}>", path(only)))?;
        } else if !used.is_empty() {
            self.line("uniform token subsetFamily:materialBind:familyType = \"partition\"")?;
        }
        for &number in &used {
            self.material(&path(number), &surface.materials[number], surface, color)?;
            if used.len() > 1 {
                self.child(
                    &format!("GeomSubset \"part{number}\" (prepend apiSchemas = [\"MaterialBindingAPI\"])"),
                    &[
                        "uniform token elementType = \"face\"".to_owned(),
                        "uniform token familyName = \"materialBind\"".to_owned(),
                        format!("int[] indices = {}", list(faces[number].iter())),
                        format!("rel material:binding = <{}>", path(number)),
                    ],
                )?;
            }
        }
        Ok(())
    }

    fn child(&mut self, head: &str, lines: &[String]) -> io::Result<()> {
        prim_lines(head, lines).iter().try_for_each(|line| self.line(line))
    }

    fn material(&mut self, path: &str, base: &BaseColor, surface: &Surface, color: Vec3) -> io::Result<()> {
        let shader = |name: &str, id: &str, lines: &[String]| {
            prim_lines(&format!("Shader \"{name}\""), &[&[format!("uniform token info:id = \"{id}\"")], lines].concat())
        };
        let reader = |kind: &str, primvar: &str| {
            let lines = [format!("string inputs:varname = \"{primvar}\""), format!("{kind} outputs:result")];
            shader("reader", &format!("UsdPrimvarReader_{kind}"), &lines)
        };
        let factor = base.factor.unwrap_or(color);
        let mut lines = vec![format!("token outputs:surface.connect = <{path}/surface.outputs:surface>")];
        let diffuse = if let Some(texture) = &base.texture {
            let [red, green, blue] = factor.to_array().map(Number);
            lines.extend(reader("float2", "st"));
            lines.extend(shader(
                "texture",
                "UsdUVTexture",
                &[
                    format!("asset inputs:file = @{}@", self.textures.paths[&texture.address()]),
                    format!("float2 inputs:st.connect = <{path}/reader.outputs:result>"),
                    format!("float4 inputs:scale = ({red}, {green}, {blue}, 1)"),
                    "token inputs:sourceColorSpace = \"sRGB\"".to_owned(),
                    "token inputs:wrapS = \"repeat\"".to_owned(),
                    "token inputs:wrapT = \"repeat\"".to_owned(),
                    "float3 outputs:rgb".to_owned(),
                ],
            ));
            format!(".connect = <{path}/texture.outputs:rgb>")
        } else if surface.has_colors {
            lines.extend(reader("float3", "displayColor"));
            format!(".connect = <{path}/reader.outputs:result>")
        } else {
            format!(" = {}", vector(factor))
        };
        let numbers = [
            ("roughness", surface.roughness),
            ("metallic", Some(surface.metalness)),
            ("opacity", Some(surface.opacity)),
        ];
        let inputs =
            numbers.into_iter().filter_map(|(name, value)| Some(format!("float inputs:{name} = {}", Number(value?))));
        let ends = [format!("color3f inputs:diffuseColor{diffuse}"), "token outputs:surface".to_owned()];
        lines.extend(shader("surface", "UsdPreviewSurface", &Vec::from_iter(inputs.chain(ends))));
        self.child(&format!("Material \"{}\"", path.rsplit('/').next().unwrap_or_default()), &lines)
    }
}

/// The lines of a prim that holds `lines`.
fn prim_lines(head: &str, lines: &[String]) -> Vec<String> {
    let inner = lines.iter().map(|line| format!("    {line}"));
    [format!("def {head}"), "{".to_owned()].into_iter().chain(inner).chain(["}".to_owned()]).collect()
}
