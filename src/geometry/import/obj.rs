//! Wavefront OBJ. Only `v` and `f` bear on the shape, so a fault in materials or texture coordinates refuses nothing.

use std::borrow::Cow;
use std::path::Path;

use glam::{Vec2, Vec3};
use rustc_hash::FxHashMap;

use super::mtl::{self, Library};
use super::words::{decimal, point, words};
use super::{Polygons, Soup, colors_of};
use crate::base::{Color, text};
use crate::geometry::paint::Corner;

/// What the statements say of the surface.
#[derive(Default)]
struct Markings {
    uvs: Vec<Vec2>,
    /// For each corner of each polygon, its place in `uvs`.
    corner_uvs: Vec<Option<u32>>,
    /// For the vertices up to the last that has a colour.
    levels: Vec<Vec3>,
    /// The number of each material that is used, from 1.
    names: FxHashMap<String, u32>,
    /// That of each polygon, or 0.
    materials: Vec<u32>,
}

pub fn read(bytes: &[u8], folder: &Path) -> Result<Soup, String> {
    let text = text::decode(bytes).text;
    let vertex_count = statements(&text).filter(|(_, statement)| words(statement).next() == Some("v")).count();
    let (mut soup, mut polygons) = (Soup::default(), Polygons::default());
    let (mut markings, mut library, mut material) = (Markings::default(), Library::new(folder), 0);
    let mut corners = Vec::new();
    for (line, statement) in statements(&text) {
        let mut words = words(&statement);
        match words.next() {
            Some("v") => {
                let vertex =
                    point(&mut words).ok_or_else(|| format!("line {line}: a vertex needs three finite numbers"))?;
                if let Some(levels) = point(&mut words) {
                    markings.levels.resize(soup.vertices.len(), Vec3::ONE);
                    markings.levels.push(levels);
                }
                soup.vertices.push(vertex);
            }
            Some("vt") => {
                let mut number =
                    || words.next().and_then(decimal::<f32>).filter(|number| number.is_finite()).unwrap_or(0.0);
                markings.uvs.push(Vec2::new(number(), number()));
            }
            Some("f") => {
                corners.clear();
                for word in words {
                    let stray =
                        || format!("line {line}: a face names vertex `{word:.20}`, but there are {vertex_count}");
                    let mut parts = word.split('/');
                    let vertex = parts.next().and_then(|part| index(part, soup.vertices.len()));
                    corners.push(vertex.filter(|&vertex| (vertex as usize) < vertex_count).ok_or_else(stray)?);
                    markings.corner_uvs.push(parts.next().and_then(|part| index(part, markings.uvs.len())));
                }
                if corners.len() >= 3 {
                    polygons.push(&corners);
                    markings.materials.push(material);
                }
                markings.corner_uvs.truncate(polygons.corners.len());
            }
            Some("mtllib") => library.read(mtl::split(&statement).1),
            Some("usemtl") => {
                let next = markings.names.len() as u32 + 1;
                material = *markings.names.entry(mtl::split(&statement).1.to_owned()).or_insert(next);
            }
            _ => {}
        }
    }
    markings.add(&polygons, library, &mut soup)?;
    soup.layout_ranks = Some(ranks_by_first_use(&polygons.corners, vertex_count));
    Ok(soup)
}

impl Markings {
    /// Adds `polygons` to the soup, with their paint.
    fn add(self, polygons: &Polygons, mut library: Library<'_>, soup: &mut Soup) -> Result<(), String> {
        let mut materials = vec![mtl::Material::default(); self.names.len() + 1];
        self.names.iter().for_each(|(name, &number)| materials[number as usize] = library.material(name));
        let uv = |place: usize| self.uvs.get(self.corner_uvs[place]? as usize);
        let paint = &mut soup.paint;
        paint.materials = materials.iter().map(|material| library.base_color(material, &mut paint.warnings)).collect();
        paint.has_uvs = (0..self.corner_uvs.len()).any(|place| uv(place).is_some());
        paint.has_colors = !self.levels.is_empty();
        // Without texture coordinates, no texture can have been lost with it.
        paint.warnings.extend(library.missing.filter(|_| paint.has_uvs && !self.names.is_empty()));
        let colors = colors_of(&self.levels);
        let corner = |polygon: usize, place: usize| {
            let material = &materials[self.materials[polygon] as usize];
            let uv = uv(place).map_or(Vec2::ZERO, |uv| uv * material.scale + material.offset);
            let color = colors.get(polygons.corners[place] as usize).copied().unwrap_or(Color::WHITE);
            Corner { uv: Vec2::new(uv.x, 1.0 - uv.y), color }
        };
        polygons.add_to(soup, corner, |polygon| self.materials[polygon])
    }
}

/// Each statement without its comment, and the line that it starts on. A backslash continues one on the next line.
fn statements(text: &str) -> impl Iterator<Item = (usize, Cow<'_, str>)> {
    let mut lines = (1..).zip(text.lines().map(|line| line.split('#').next().unwrap_or_default().trim_end()));
    std::iter::from_fn(move || {
        let (number, first) = lines.next()?;
        let mut statement = Cow::Borrowed(first);
        while statement.ends_with('\\') {
            let joined = statement.to_mut();
            joined.pop();
            joined.push(' ');
            joined.extend(lines.next().map(|(_, line)| line));
        }
        Some((number, statement))
    })
}

/// One part of a corner such as `3/1/2`. It counts from 1, or if negative back from the items read `so_far`.
fn index(part: &str, so_far: usize) -> Option<u32> {
    let number: isize = part.parse().ok()?;
    let index = if number < 0 { so_far.checked_add_signed(number)? } else { number.unsigned_abs().checked_sub(1)? };
    index.try_into().ok()
}

/// Each vertex's place in the order in which `corners` first name them. The others come last.
fn ranks_by_first_use(corners: &[u32], vertex_count: usize) -> Vec<u32> {
    let mut ranks = vec![None; vertex_count];
    let mut unused_ranks = 0..;
    for vertex in corners.iter().copied().chain(0..vertex_count as u32) {
        let rank = &mut ranks[vertex as usize];
        *rank = rank.or_else(|| unused_ranks.next());
    }
    ranks.into_iter().flatten().collect()
}
