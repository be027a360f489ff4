//! Reads shapes, and the mesh files that they name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{UVec2, UVec3, Vec2, Vec3};
use rustc_hash::FxHashMap;

use super::node::{Node, Read};
use super::table::Table;
use super::values::{FromNode, choice, one_or_each};
use crate::geometry::{Limb, Shape, TriMesh};

const DEFAULT_SHEET_POINTS: [u32; 2] = [32, 32];
const DEFAULT_TERRAIN_POINTS: [u32; 2] = [129, 129];
const DEFAULT_ROPE_POINTS: u32 = 32;
const DEFAULT_BLOB_CELLS: u32 = 48;
/// m.
const DEFAULT_TEXT_HEIGHT: f32 = 0.2;

/// Reads each mesh file once, so that the things that use it share it.
pub struct Shapes {
    folder: PathBuf,
    meshes: FxHashMap<(PathBuf, [u32; 3]), Arc<TriMesh>>,
}

type Reader = fn(&mut Table<'_>, &mut Shapes) -> Read<Shape>;

const KINDS: &[(&str, Reader)] = &[
    ("plane", |table, _| Ok(Shape::Plane { normal: table.or("normal", Vec3::Y)? })),
    ("sphere", |table, _| {
        Ok(Shape::Sphere {
            radius: table.need("radius")?,
            subdivisions: table.or("subdivisions", Shape::DEFAULT_SUBDIVISIONS)?,
        })
    }),
    ("box", |table, _| {
        let size = Vec3::from_array(table.need_with("size", one_or_each)?);
        Ok(Shape::Box { size, resolution: table.get_with("resolution", one_or_each)?.map(UVec3::from_array) })
    }),
    ("aabb", |table, _| Ok(Shape::Aabb { size: Vec3::from_array(table.need_with("size", one_or_each)?) })),
    ("capsule", |table, _| Ok(Shape::Capsule { radius: table.need("radius")?, length: table.need("length")? })),
    ("torus", |table, _| Ok(Shape::Torus { radius: table.need("radius")?, tube: table.need("tube")? })),
    ("mesh", |table, shapes| {
        let scale = table.get_with("scale", scale)?.unwrap_or(Vec3::ONE);
        table.either("file", "vertices").and(table.either("file", "triangles"))?;
        if !(table.has("vertices") || table.has("triangles")) {
            return table.need_with("file", |file| shapes.mesh(file, scale)).map(Shape::Mesh);
        }
        let mesh = TriMesh::new(&table.need::<Vec<Vec3>>("vertices")?, &table.need::<Vec<[u32; 3]>>("triangles")?);
        Ok(Shape::Mesh(mesh.map_err(|invalid| table.node.blame(invalid))?.scaled(scale).into()))
    }),
    ("terrain", |table, _| {
        let size = Vec2::from_array(table.need_with("size", one_or_each)?);
        let resolution =
            UVec2::from_array(table.get_with("resolution", one_or_each)?.unwrap_or(DEFAULT_TERRAIN_POINTS));
        let (height, wavelength) = (table.need("height")?, table.or("wavelength", size.min_element() / 4.0)?);
        let mesh = TriMesh::terrain(size, resolution, height, wavelength, table.or("seed", 0)?);
        made(table, mesh)
    }),
    ("blob", |table, _| {
        let (limbs, blend) = (table.need::<Vec<Limb>>("limbs")?, table.or("blend", 0.0)?);
        let mesh = TriMesh::blob(&limbs, blend, table.or("resolution", DEFAULT_BLOB_CELLS)?);
        made(table, mesh)
    }),
    ("prism", |table, _| {
        let mesh = TriMesh::prism(&table.need::<Vec<Vec2>>("outline")?, table.need("depth")?);
        made(table, mesh)
    }),
    ("lathe", |table, _| {
        let mesh = TriMesh::lathe(&table.need::<Vec<Vec2>>("outline")?);
        made(table, mesh)
    }),
    ("text", |table, _| {
        let (text, height) = (table.need::<String>("text")?, table.or("height", DEFAULT_TEXT_HEIGHT)?);
        let mesh = TriMesh::text(&text, height, table.or("depth", height / 8.0)?);
        made(table, mesh)
    }),
    ("sheet", |table, _| {
        let size = Vec2::from_array(table.need_with("size", one_or_each)?);
        let resolution = UVec2::from_array(table.get_with("resolution", one_or_each)?.unwrap_or(DEFAULT_SHEET_POINTS));
        Ok(Shape::Sheet { size, resolution })
    }),
    ("rope", |table, _| {
        Ok(Shape::Rope {
            from: table.need("from")?,
            to: table.need("to")?,
            points: table.or("points", DEFAULT_ROPE_POINTS)?,
        })
    }),
    ("points", |table, _| {
        let positions = table.need::<Vec<Vec3>>("positions")?.into();
        Ok(Shape::Points { positions, springs: table.or("springs", Vec::<[u32; 2]>::new())?.into() })
    }),
];

fn made(table: &Table<'_>, mesh: Result<TriMesh, crate::base::Invalid>) -> Read<Shape> {
    mesh.map(|mesh| Shape::Mesh(mesh.into())).map_err(|invalid| table.node.blame(invalid))
}

impl FromNode for Limb {
    fn read(node: &Node) -> Read<Self> {
        Table::read(node, |table| {
            let from = table.need("from")?;
            Ok(Self { ends: [from, table.or("to", from)?], radii: table.need_with("radius", one_or_each)? })
        })
    }
}

fn scale(node: &Node) -> Read<Vec3> {
    let scale = Vec3::from_array(one_or_each(node)?);
    let usable = scale.is_finite() && scale.abs().min_element() > 0.0;
    if usable { Ok(scale) } else { Err(node.fault("must be finite, and not zero along any axis")) }
}

impl Shapes {
    /// Files are looked for in `folder`.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), meshes: FxHashMap::default() }
    }

    pub fn read(&mut self, node: &Node) -> Read<Shape> {
        Table::read_tagged(node, "kind", |kind, table| {
            choice(kind, KINDS).map_err(|fault| fault.under("kind"))?(table, self)
        })
    }

    fn mesh(&mut self, file: &Node, scale: Vec3) -> Read<Arc<TriMesh>> {
        let key = (self.folder.join(String::read(file)?), scale.to_array().map(f32::to_bits));
        if let Some(mesh) = self.meshes.get(&key) {
            return Ok(Arc::clone(mesh));
        }
        let mesh = match scale == Vec3::ONE {
            true => TriMesh::load(&key.0).map_err(|error| file.fault(error))?,
            false => self.mesh(file, Vec3::ONE)?.scaled(scale),
        };
        Ok(Arc::clone(self.meshes.entry(key).or_insert(Arc::new(mesh))))
    }
}
