//! Writes USD as text. That format keeps all the time samples of an attribute together, so frames are held in a
//! `DiskTable` until the end.

mod materials;

use std::fmt::{self, Display, Write as _};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use glam::Vec3;
use materials::TextureFiles;
use rustc_hash::FxHashSet;

use super::disk_table::DiskTable;
use super::objects::{BodyFrame, Frame, Look, Object, Objects, SoftFrame};
use crate::base::output::{Draft, cannot_write, folder_of};
use crate::geometry::Aabb;

/// For the estimate of size: the bytes of a vector as text, and of a particle's width and its two ids.
const BYTES: [u64; 2] = [37, 22];

pub fn frame_bytes(objects: &Objects) -> u64 {
    let particles: u64 =
        objects.emitters.iter().map(|object| object.points as u64 * (2 * BYTES[0] + BYTES[1]) + 250).sum();
    let soft: u64 = objects.soft.iter().map(|object| object.points as u64 * BYTES[0] + 120).sum();
    let posed: u64 =
        objects.bodies.iter().filter(|object| object.deforms).map(|object| object.points as u64 * BYTES[0]).sum();
    particles + soft + posed + objects.bodies.len() as u64 * 130
}

/// A number as USD spells it.
struct Number(f32);

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            x if x.is_nan() => f.write_str("nan"),
            x if x.fract() == 0.0 && x.abs() < 1e9 => write!(f, "{}", x as i64),
            x => write!(f, "{x:?}"),
        }
    }
}

fn vector(Vec3 { x, y, z }: Vec3) -> impl Display {
    fmt::from_fn(move |f| write!(f, "({}, {}, {})", Number(x), Number(y), Number(z)))
}

fn list<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_char('[')?;
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))?;
        f.write_char(']')
    })
}

fn extent(points: impl Iterator<Item = Vec3>, margin: f32) -> impl Display {
    let bounds = Some(Aabb::of(points).grown(margin)).filter(|bounds| !bounds.is_empty());
    list(bounds.map_or([Vec3::ZERO; 2], |bounds| [bounds.min, bounds.max]).into_iter().map(vector))
}

/// A string, with every byte that could end it or a line escaped.
fn quoted(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        text.chars().try_for_each(|c| match c {
            '"' | '\\' | '\0'..='\x1f' | '\x7f' => write!(f, "\\x{:02x}", u32::from(c)),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    })
}

/// A prim's name has only letters, digits and underscores, and differs from all that are `taken`.
fn identifier(name: &str, taken: &mut FxHashSet<String>) -> String {
    let mut word: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if !word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        word.insert(0, '_');
    }
    while !taken.insert(word.clone()) {
        word = format!("{word}_{}", taken.len());
    }
    word
}

/// The points of each piece of a rope. A curve has at least two, so a lone point is there twice.
fn curves<Id>(rope: &Object<Id>) -> Vec<Vec<usize>> {
    let mut is_linked = vec![false; rope.points];
    rope.lines.iter().for_each(|&[a, b]| is_linked[a.max(b) as usize] = true);
    let points = Vec::from_iter(0..rope.points);
    points
        .chunk_by(|_, &next| is_linked[next])
        .map(|piece| piece.repeat(if piece.len() == 1 { 2 } else { 1 }))
        .collect()
}

/// The value of the attribute that says how a soft body's points are joined.
fn connections<Id>(object: &Object<Id>) -> String {
    match object {
        Object { is_rope: true, .. } => list(curves(object).iter().map(Vec::len)).to_string(),
        Object { triangles, lines, .. } => {
            list(triangles.as_flattened().iter().chain(lines.as_flattened())).to_string()
        }
    }
}

pub struct UsdFile {
    draft: Draft,
    textures: TextureFiles,
    table: DiskTable,
    frame_rate: f64,
    /// Each frame's time code.
    times: Vec<f64>,
    /// For each object, its first look, and its looks in the frames on either side of each change.
    looks: Vec<Vec<(usize, Look)>>,
    /// For each soft body, whether it has parted since the first frame.
    have_parted: Vec<bool>,
}

impl UsdFile {
    /// `looks` are those that the objects have if there is no frame.
    pub fn create(path: &Path, frame_rate: f64, objects: &Objects, looks: Vec<Look>) -> crate::base::Result<Self> {
        let draft = Draft::create(path).map_err(cannot_write(path))?;
        let table = DiskTable::create(folder_of(&draft.path())).map_err(cannot_write(path))?;
        Ok(Self {
            textures: TextureFiles::write(draft.target(), objects)?,
            draft,
            table,
            frame_rate,
            times: Vec::new(),
            have_parted: Vec::new(),
            looks: looks.into_iter().map(|look| vec![(0, look)]).collect(),
        })
    }

    /// The cells are in the order in which `finish` asks for them.
    pub fn add(&mut self, objects: &Objects, frame: &Frame) -> io::Result<()> {
        let row = self.times.len();
        for (samples, &look) in self.looks.iter_mut().zip(&frame.looks) {
            match samples.last().copied() {
                _ if row == 0 => *samples = vec![(0, look)],
                Some((since, last)) if last != look => {
                    samples.extend((since + 1 < row).then_some((row - 1, last)).into_iter().chain([(row, look)]))
                }
                _ => {}
            }
        }
        self.times.push((frame.time * self.frame_rate * 1e6).round() / 1e6);
        self.table.begin_row();
        let mut add = |value: &dyn Display| self.table.add_cell(|cell| write!(cell, "{value}"));
        for particles in &frame.emitters {
            let each = particles.iter();
            let widest = particles.iter().map(|particle| particle.radius).fold(0.0, f32::max);
            add(&extent(each.clone().map(|particle| particle.position), widest))?;
            add(&list(each.clone().map(|particle| vector(particle.position))))?;
            add(&list(each.clone().map(|particle| vector(particle.velocity))))?;
            add(&list(each.clone().map(|particle| Number(2.0 * particle.radius))))?;
            add(&list(each.clone().map(|particle| particle.number)))?;
            add(&list(each.map(|particle| particle.number as i32 & i32::MAX)))?;
        }
        self.have_parted.resize(objects.soft.len(), false);
        for ((object, SoftFrame { points, has_parted }), ever) in
            objects.soft.iter().zip(&frame.soft).zip(&mut self.have_parted)
        {
            *ever |= *has_parted && row > 0;
            add(&if *has_parted || row == 0 { connections(object) } else { String::new() })?;
            // Curves and points have a width, and a mesh has none.
            let margin = if object.triangles.is_empty() { object.radius } else { 0.0 };
            add(&extent(points.iter().map(|point| point.position), margin))?;
            let listed = match object.is_rope {
                true => curves(object).concat(),
                false => Vec::from_iter(0..points.len()),
            };
            add(&list(listed.iter().map(|&point| vector(points[point].position))))?;
        }
        for BodyFrame { state: body, posed } in &frame.bodies {
            if !posed.is_empty() {
                add(&extent(posed.iter().map(|&[vertex, _]| vertex), 0.0))?;
                add(&list(posed.iter().map(|&[vertex, _]| vector(vertex))))?;
            }
            let [x, y, z, w] = body.orientation.to_array().map(Number);
            add(&vector(body.position)).and(add(&format_args!("({w}, {x}, {y}, {z})")))?;
        }
        Ok(())
    }

    pub fn finish(mut self, objects: &Objects) -> io::Result<()> {
        let rate = self.frame_rate;
        let [start, end] = [self.times.first(), self.times.last()].map(|time| time.map_or(0.0, |time| *time));
        let out = BufWriter::new(&mut self.draft);
        let mut writer = PrimWriter {
            out,
            table: self.table,
            times: self.times,
            looks: self.looks.into_iter(),
            taken: FxHashSet::default(),
            textures: &self.textures,
        };
        write!(
            writer.out,
            "#usda 1.0\n(\n    defaultPrim = \"World\"\n    upAxis = \"Y\"\n    metersPerUnit = 1\n    timeCodesPerSecond = {rate}\n    \
             framesPerSecond = {rate}\n    startTimeCode = {start}\n    endTimeCode = {end}\n)\n\ndef Xform \"World\"\n{{\n"
        )?;
        objects.emitters.iter().try_for_each(|object| writer.emitter(object))?;
        self.have_parted.resize(objects.soft.len(), false);
        objects
            .soft
            .iter()
            .zip(self.have_parted)
            .try_for_each(|(object, has_parted)| writer.soft(object, has_parted))?;
        objects.bodies.iter().try_for_each(|object| writer.body(object))?;
        writeln!(writer.out, "}}").and_then(|()| writer.out.flush())?;
        drop(writer);
        self.textures.publish_with(self.draft)
    }
}

/// Writes the prims of the file.
struct PrimWriter<'a, W> {
    out: W,
    table: DiskTable,
    times: Vec<f64>,
    /// Those of the prims that are still to be written.
    looks: std::vec::IntoIter<Vec<(usize, Look)>>,
    taken: FxHashSet<String>,
    textures: &'a TextureFiles,
}

impl<W: Write> PrimWriter<'_, W> {
    fn line(&mut self, text: impl Display) -> io::Result<()> {
        writeln!(self.out, "        {text}")
    }

    /// Declares an attribute, with the table's next column as its time samples. An empty cell is none.
    fn sampled(&mut self, attribute: &str, interpolation: Option<&str>) -> io::Result<()> {
        if let Some(interpolation) = interpolation {
            self.line(format_args!("{attribute} (interpolation = \"{interpolation}\")"))?;
        }
        self.line(format_args!("{attribute}.timeSamples = {{"))?;
        self.table.next_column(|row, cell| {
            if cell.is_empty() {
                return Ok(());
            }
            write!(self.out, "            {}: ", self.times[row])?;
            self.out.write_all(cell).and_then(|()| self.out.write_all(b",\n"))
        })?;
        self.line("}")
    }

    /// Declares an attribute that follows from a look, with time samples only if it changes.
    fn varying(&mut self, attribute: &str, looks: &[(usize, Look)], spell: fn(&Look) -> String) -> io::Result<()> {
        let samples = Vec::from_iter(looks.iter().map(|(row, look)| (*row, spell(look))));
        if let [(_, first), rest @ ..] = &samples[..]
            && rest.iter().all(|(_, value)| value == first)
        {
            return self.line(format_args!("{attribute} = {first}"));
        }
        self.line(format_args!("{attribute}.timeSamples = {{"))?;
        samples.iter().try_for_each(|(row, value)| writeln!(self.out, "            {}: {value},", self.times[*row]))?;
        self.line("}")
    }

    fn prim<Id>(
        &mut self,
        kind: &str,
        object: &Object<Id>,
        fill: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let name = identifier(&object.name, &mut self.taken);
        let schemas =
            if object.surface.materials.is_empty() { "" } else { "; prepend apiSchemas = [\"MaterialBindingAPI\"]" };
        writeln!(self.out, "    def {kind} \"{name}\" (displayName = {}{schemas})\n    {{", quoted(&object.name))?;
        let looks = self.looks.next().unwrap_or_default();
        if !object.surface.has_colors {
            self.varying("color3f[] primvars:displayColor", &looks, |look| {
                format!("[{}]", vector(look.color.linear()))
            })?;
        }
        if looks.iter().any(|(_, look)| !look.is_shown) {
            self.varying("token visibility", &looks, |look| {
                if look.is_shown { "\"inherited\"" } else { "\"invisible\"" }.to_owned()
            })?;
        }
        fill(self)?;
        let color = looks.first().map_or(Vec3::ONE, |(_, look)| look.color.linear());
        self.surface(&name, &object.surface, color).and_then(|()| writeln!(self.out, "    }}"))
    }

    fn faces<Id>(&mut self, object: &Object<Id>) -> io::Result<()> {
        self.line("uniform token subdivisionScheme = \"none\"")?;
        self.line("uniform bool doubleSided = true")?;
        self.line(format_args!("int[] faceVertexCounts = {}", list(object.triangles.iter().map(|_| 3))))
    }

    fn emitter<Id>(&mut self, object: &Object<Id>) -> io::Result<()> {
        self.prim("Points", object, |writer| {
            ["float3[] extent", "point3f[] points", "vector3f[] velocities"]
                .into_iter()
                .try_for_each(|name| writer.sampled(name, None))?;
            writer.sampled("float[] widths", Some("vertex"))?;
            writer.sampled("int64[] ids", None)?;
            // Blender drops `ids`, and keeps this.
            writer.sampled("int[] primvars:id", Some("vertex"))
        })
    }

    /// A rope is a curve for each piece. Any other network is its points, with its springs beside them.
    fn soft<Id>(&mut self, object: &Object<Id>, has_parted: bool) -> io::Result<()> {
        let (kind, attribute) = match object {
            Object { is_rope: true, .. } => ("BasisCurves", "int[] curveVertexCounts"),
            Object { triangles, .. } if triangles.is_empty() => ("Points", "custom int[] springs"),
            _ => ("Mesh", "int[] faceVertexIndices"),
        };
        self.prim(kind, object, |writer| {
            if object.is_rope {
                writer.line("uniform token type = \"linear\"")?;
            }
            if object.triangles.is_empty() {
                let width = Number(2.0 * object.radius);
                writer.line(format_args!("float[] widths = [{width}] (interpolation = \"constant\")"))?;
            } else {
                writer.faces(object)?;
            }
            if has_parted {
                // Time samples take no `custom`, so the attribute is declared first.
                writer.line(attribute)?;
                writer.sampled(attribute.trim_start_matches("custom "), None)?;
            } else {
                writer.table.next_column(|_, _| Ok(()))?;
                writer.line(format_args!("{attribute} = {}", connections(object)))?;
            }
            writer.sampled("float3[] extent", None).and_then(|()| writer.sampled("point3f[] points", None))
        })
    }

    fn body<Id>(&mut self, object: &Object<Id>) -> io::Result<()> {
        self.prim("Mesh", object, |writer| {
            writer.faces(object)?;
            writer.line(format_args!("int[] faceVertexIndices = {}", connections(object)))?;
            if object.deforms {
                writer.sampled("float3[] extent", None).and_then(|()| writer.sampled("point3f[] points", None))?;
            } else {
                writer.line(format_args!("float3[] extent = {}", extent(object.vertices.iter().copied(), 0.0)))?;
                writer
                    .line(format_args!("point3f[] points = {}", list(object.vertices.iter().copied().map(vector))))?;
            }
            if !object.smooth && !object.deforms {
                let faces = object.triangles.iter().map(|face| face.map(|vertex| object.vertices[vertex as usize]));
                let normals = faces.map(|[a, b, c]| vector((b - a).cross(c - a).normalize_or(Vec3::Y)));
                writer.line(format_args!("normal3f[] normals = {} (interpolation = \"uniform\")", list(normals)))?;
            }
            writer.line("uniform token[] xformOpOrder = [\"xformOp:translate\", \"xformOp:orient\"]")?;
            writer
                .sampled("double3 xformOp:translate", None)
                .and_then(|()| writer.sampled("quatf xformOp:orient", None))
        })
    }
}
