//! Writes a series of VTK files, a part for each kind of thing in each frame, and the `.pvd` index that names them.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use base64::engine::general_purpose::STANDARD;
use bytemuck::Pod;
use glam::Vec3;

use super::objects::{BodyFrame, Frame, Look, Object, Objects};
use crate::base::Result;
use crate::base::output::{Draft, FolderDraft, cannot_write, folder_of, follow_links};

const PARTS: [&str; 3] = ["particles", "soft", "bodies"];

pub fn frame_bytes(objects: &Objects) -> u64 {
    fn bytes<Id>(objects: &[Object<Id>], each_point: usize) -> usize {
        objects
            .iter()
            .map(|object| each_point * object.points + 16 * object.triangles.len() + 12 * object.lines.len())
            .sum()
    }
    (bytes(&objects.emitters, 51) + bytes(&objects.soft, 39) + bytes(&objects.bodies, 39)) as u64 * 4 / 3 + 3000
}

/// Text as an XML attribute holds it.
fn escaped(text: &str) -> String {
    text.chars()
        .map(
            |c| if c.is_alphanumeric() || "._- /".contains(c) { c.to_string() } else { format!("&#{};", u32::from(c)) },
        )
        .collect()
}

fn frame_name(part: &str, frame: u64) -> String {
    format!("{part}-{frame:05}.vtp")
}

/// Whether a file has a name that a series gives.
fn is_frame(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some((part, number)) = name.trim_end_matches(".vtp").split_once('-') else { return false };
    PARTS.contains(&part) && number.parse().is_ok_and(|frame| frame_name(part, frame) == name)
}

/// The path by which the index refers to its `folder` of frames. A reader resolves it beside the file that it opened,
/// so if that is a `link` from another folder, the path must be absolute.
fn reference(folder: &Path, link: &Path) -> io::Result<String> {
    let name = folder.file_name().unwrap_or_default();
    let home = folder_of(folder).canonicalize()?;
    let beside_link = follow_links(&folder_of(link).canonicalize()?.join(name))?;
    let is_found_there = beside_link == follow_links(&home.join(name))?
        || beside_link.canonicalize().is_ok_and(|found| folder.canonicalize().is_ok_and(|own| own == found));
    let path = if is_found_there { name.into() } else { home.join(name) };
    Ok(escaped(&path.to_string_lossy()))
}

pub struct Series {
    index: BufWriter<Draft>,
    files: FolderDraft,
    /// The folder of frames, as the index writes it.
    folder: String,
    frames: u64,
}

/// The points and cells of one part.
#[derive(Default)]
struct Piece<'a> {
    names: Vec<&'a str>,
    positions: Vec<Vec3>,
    velocities: Vec<Vec3>,
    things: Vec<u32>,
    ids: Vec<u64>,
    colors: Vec<[u8; 3]>,
    radii: Vec<f32>,
    /// The corners of the vertices, the lines and the triangles.
    cells: [Vec<u32>; 3],
}

impl<'a> Piece<'a> {
    fn add<Id>(&mut self, object: &'a Object<Id>, look: &Look, points: impl Iterator<Item = (u64, Vec3, Vec3)>) {
        if !look.is_shown {
            return self.names.push(&object.name);
        }
        let first = self.positions.len() as u32;
        for (id, position, velocity) in points {
            self.ids.push(id);
            self.positions.push(position);
            self.velocities.push(velocity);
        }
        self.things.resize(self.positions.len(), self.names.len() as u32);
        self.colors.resize(self.positions.len(), look.color.0);
        self.names.push(&object.name);
        if object.triangles.is_empty() && object.lines.is_empty() {
            self.cells[0].extend(first..self.positions.len() as u32);
        }
        self.cells[1].extend(object.lines.as_flattened().iter().map(|point| first + point));
        self.cells[2].extend(object.triangles.as_flattened().iter().map(|point| first + point));
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let [vertices, lines, triangles] = [0, 1, 2].map(|kind| self.cells[kind].len() / (kind + 1));
        writeln!(
            out,
            r#"<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" header_type="UInt64"><PolyData><FieldData>"#
        )?;
        // A string is its bytes, and then a zero.
        write!(out, r#"<Array type="String" Name="names" NumberOfTuples="{}" format="ascii">"#, self.names.len())?;
        self.names
            .iter()
            .flat_map(|name| name.bytes().filter(|&byte| byte != 0).chain([0]))
            .try_for_each(|byte| write!(out, "{byte} "))?;
        writeln!(out, "</Array></FieldData>")?;
        let points = self.positions.len();
        writeln!(
            out,
            r#"<Piece NumberOfPoints="{points}" NumberOfVerts="{vertices}" NumberOfLines="{lines}" NumberOfPolys="{triangles}">"#
        )?;
        writeln!(out, r#"<PointData Vectors="velocity">"#)?;
        array(out, "velocity", ("Float32", 3), &self.velocities)?;
        array(out, "thing", ("UInt32", 1), &self.things)?;
        array(out, "id", ("UInt64", 1), &self.ids)?;
        array(out, "color", ("UInt8", 3), &self.colors)?;
        if self.radii.len() == points {
            array(out, "radius", ("Float32", 1), &self.radii)?;
        }
        writeln!(out, "</PointData><Points>")?;
        array(out, "position", ("Float32", 3), &self.positions)?;
        writeln!(out, "</Points>")?;
        for ((tag, corners), size) in ["Verts", "Lines", "Polys"].into_iter().zip(&self.cells).zip(1..) {
            writeln!(out, "<{tag}>")?;
            array(out, "connectivity", ("Int32", 1), corners)?;
            array(
                out,
                "offsets",
                ("Int32", 1),
                &(1..=corners.len() as u32 / size).map(|cell| cell * size).collect::<Vec<_>>(),
            )?;
            writeln!(out, "</{tag}>")?;
        }
        writeln!(out, "</Piece></PolyData></VTKFile>")
    }
}

/// The length in bytes and then the bytes, in base 64.
fn array<T: Pod>(out: &mut impl Write, name: &str, (kind, parts): (&str, u32), items: &[T]) -> io::Result<()> {
    write!(out, r#"<DataArray type="{kind}" Name="{name}" NumberOfComponents="{parts}" format="binary">"#)?;
    let mut encoder = base64::write::EncoderWriter::new(out, &STANDARD);
    encoder.write_all(&(size_of_val(items) as u64).to_le_bytes())?;
    encoder.write_all(bytemuck::cast_slice(items))?;
    writeln!(encoder.finish()?, "</DataArray>")
}

impl Series {
    /// The frames go beside the index itself, if `path` is a link to that.
    pub fn create(path: &Path) -> Result<Self> {
        let mut index = BufWriter::new(Draft::create(path).map_err(cannot_write(path))?);
        writeln!(index, "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\"><Collection>")
            .map_err(cannot_write(path))?;
        let folder = index.get_ref().target().with_extension("frames");
        let files = FolderDraft::create(&folder)?;
        let folder = reference(&folder, path).map_err(cannot_write(path))?;
        Ok(Self { index, files, folder, frames: 0 })
    }

    pub fn add(&mut self, objects: &Objects, frame: &Frame) -> io::Result<()> {
        let [mut particles, mut soft, mut bodies] = <[Piece<'_>; 3]>::default();
        let mut looks = frame.looks.iter();
        for ((object, own), look) in objects.emitters.iter().zip(&frame.emitters).zip(&mut looks) {
            particles.add(
                object,
                look,
                own.iter().map(|particle| (particle.number, particle.position, particle.velocity)),
            );
            particles.radii.extend(own.iter().map(|particle| particle.radius));
        }
        for ((object, own), look) in objects.soft.iter().zip(&frame.soft).zip(&mut looks) {
            soft.add(object, look, (0..).zip(&own.points).map(|(id, point)| (id, point.position, point.velocity)));
        }
        for ((object, BodyFrame { state, posed }), look) in objects.bodies.iter().zip(&frame.bodies).zip(looks) {
            let placed = object.vertices.iter().enumerate().map(|(index, &vertex)| {
                let [vertex, velocity] = posed.get(index).copied().unwrap_or([vertex, Vec3::ZERO]);
                (
                    index as u64,
                    state.position + state.orientation * vertex,
                    state.velocity + state.orientation * velocity,
                )
            });
            bodies.add(object, look, placed);
        }
        let folder = &self.folder;
        for (number, (part, piece)) in PARTS
            .into_iter()
            .zip([particles, soft, bodies])
            .filter(|(part, piece)| {
                !piece.names.is_empty() || (*part == PARTS[0] && objects.soft.len() + objects.bodies.len() == 0)
            })
            .enumerate()
        {
            let name = frame_name(part, self.frames);
            let mut file = BufWriter::new(File::create_new(self.files.path().join(&name))?);
            piece.write(&mut file).and_then(|()| file.flush())?;
            writeln!(
                self.index,
                r#"<DataSet timestep="{}" part="{number}" name="{part}" file="{folder}/{name}"/>"#,
                frame.time
            )?;
        }
        self.frames += 1;
        Ok(())
    }

    /// Everything is written before anything is renamed.
    pub fn finish(mut self) -> io::Result<()> {
        writeln!(self.index, "</Collection></VTKFile>")?;
        let index = self.index.into_inner().map_err(io::IntoInnerError::into_error)?;
        self.files.publish_with(index, is_frame)
    }
}
