//! Stanford PLY, as text or binary: its vertices, and its faces or triangle strips.

mod header;
mod markings;
mod rows;

use std::path::Path;

use glam::Vec3;
use header::{Element, Encoding, Header, Property};
use markings::{Mark, Markings, Marks};
use rows::{Binary, Fault, Rows, Text};

use super::{Polygons, Soup, strip_triangles};
use crate::base::text;

/// What the rows of an element are.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Vertices,
    Faces,
    Strips,
    Other,
}

/// What a property is read for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Coordinate(usize),
    /// The vertices of a face or a strip, or one of them.
    Corners,
    Mark(Mark),
    Unused,
}

/// What is wanted of a row.
#[derive(Default)]
struct Row {
    position: Vec3,
    corners: Vec<f64>,
    marks: Marks,
}

pub fn read(bytes: &[u8], folder: &Path) -> Result<Soup, String> {
    if let Some((header, bytes)) = header::split(bytes) {
        let header = text::decode(header).text;
        let Header { encoding, elements } = Header::parse(&header)?;
        if encoding != Encoding::Text {
            return read_elements(&elements, &mut Binary { bytes, encoding }, Markings::new(&header, folder));
        }
    }
    let text = text::decode(bytes).text;
    let (header, _) = header::split(text.as_bytes()).ok_or("is cut short, or is not PLY: it has no `end_header`")?;
    let (header, rows) = text.split_at(header.len());
    let Header { encoding: Encoding::Text, elements } = Header::parse(header)? else {
        return Err("is binary, but has been saved as text".to_owned());
    };
    let row_count = elements.iter().map(|element| element.count).fold(0, u64::saturating_add);
    read_elements(&elements, &mut Text::new(rows, header.lines().count() + 1, row_count), Markings::new(header, folder))
}

fn kind(element: &Element) -> Kind {
    match &*element.name {
        "vertex" | "vertices" | "vertexes" | "point" | "points" => Kind::Vertices,
        "face" | "faces" | "polygon" | "polygons" | "triangle" | "triangles" => Kind::Faces,
        "tristrips" | "tristrip" => Kind::Strips,
        _ => Kind::Other,
    }
}

/// The role of each of an element's properties.
fn roles(element: &Element) -> Result<Vec<Role>, String> {
    let properties = &element.properties;
    let is_marked = matches!(kind(element), Kind::Vertices | Kind::Faces);
    let mark = |property| Mark::of(property).filter(|_| is_marked).map_or(Role::Unused, Role::Mark);
    let mut roles = Vec::from_iter(properties.iter().map(mark));
    let find = |is_list: bool, is_named: &dyn Fn(&str) -> bool| {
        properties.iter().position(|property| property.length.is_some() == is_list && is_named(&property.name))
    };
    let lacks = |what: &str| format!("its element `{}` has no {what}", element.name);
    match kind(element) {
        Kind::Other => {}
        _ if element.count == 0 && properties.is_empty() => {}
        Kind::Vertices => {
            for (axis, letter) in ["x", "y", "z"].into_iter().enumerate() {
                let is_prefix =
                    |prefix: &str| ["p", "pos", "position", "coord"].contains(&prefix.trim_end_matches('_'));
                let prefixed = || find(false, &|name| name.strip_suffix(letter).is_some_and(is_prefix));
                let found = find(false, &|name| name == letter).or_else(prefixed);
                roles[found.ok_or_else(|| lacks(&format!("property `{letter}`")))?] = Role::Coordinate(axis);
            }
        }
        Kind::Faces | Kind::Strips => {
            let is_other = |name: &str| ["tex", "uv", "color", "normal"].iter().any(|word| name.starts_with(word));
            let list =
                find(true, &|name| name.starts_with("vertex_ind")).or_else(|| find(true, &|name| !is_other(name)));
            // With no list, each corner is a property: `v1` or `vertex1`, and so on.
            let is_corner = |property: &Property| {
                matches!(property.name.trim_end_matches(|letter: char| letter.is_ascii_digit()), "v" | "vertex")
            };
            for (place, property) in properties.iter().enumerate() {
                if list.map_or(is_corner(property), |list| list == place) {
                    roles[place] = Role::Corners;
                }
            }
            if element.count > 0 && !roles.contains(&Role::Corners) {
                return Err(lacks("list of vertex indices"));
            }
        }
    }
    Ok(roles)
}

fn read_elements(elements: &[Element], rows: &mut impl Rows, mut markings: Markings) -> Result<Soup, String> {
    let mut soup = Soup::default();
    let mut polygons = Polygons::default();
    let mut row = Row::default();
    let vertices = elements.iter().filter(|element| kind(element) == Kind::Vertices);
    let vertex_count = vertices.map(|element| element.count).fold(0, u64::saturating_add);
    // What comes after the last vertex and face does not bear on the shape.
    let needed = elements.iter().rposition(|element| kind(element) != Kind::Other).map_or(0, |last| last + 1);
    for (place, element) in elements[..needed].iter().enumerate() {
        let (kind, roles) = (kind(element), roles(element)?);
        if roles.is_empty() {
            continue;
        }
        let ends_with_faces = kind == Kind::Faces && elements[place + 1..].iter().all(|later| later.count == 0);
        for number in 1..=element.count {
            let cut = || format!("is cut short: it ends at `{:.40}` {number} of {}", element.name, element.count);
            if ends_with_faces && !rows.has_more() {
                soup.if_cut_short = Some(cut());
                break;
            }
            let added = read_row(element, &roles, rows, &mut row).and_then(|()| match kind {
                Kind::Faces => corners(&row.corners, vertex_count).map(|corners| polygons.push(&corners)),
                Kind::Strips => add_strips(&row.corners, vertex_count, &mut polygons),
                Kind::Vertices | Kind::Other => Ok(()),
            });
            added.map_err(|fault| match (fault, rows.line()) {
                (Fault::Ended, _) => cut(),
                (Fault::Wrong(problem), Some(line)) => {
                    format!("line {line}: `{:.40}` {number}: {problem}", element.name)
                }
                (Fault::Wrong(problem), None) => format!("`{:.40}` {number}: {problem}", element.name),
            })?;
            match kind {
                Kind::Vertices => {
                    markings.note_vertex(soup.vertices.len(), &row.marks);
                    soup.vertices.push(row.position);
                }
                Kind::Faces => markings.note_face(&polygons, &row.marks),
                Kind::Strips | Kind::Other => {}
            }
        }
        // Faces past the count are read until something comes that is no face.
        while ends_with_faces && rows.has_more() {
            match read_row(element, &roles, rows, &mut row).and_then(|()| corners(&row.corners, vertex_count)) {
                Ok(corners) if corners.len() >= 3 => polygons.push(&corners),
                _ => break,
            }
            markings.note_face(&polygons, &row.marks);
        }
    }
    markings.add(&polygons, &mut soup).map(|()| soup)
}

fn read_row(element: &Element, roles: &[Role], rows: &mut impl Rows, row: &mut Row) -> Result<(), Fault> {
    row.corners.clear();
    row.marks = Marks::default();
    for (property, &role) in element.properties.iter().zip(roles) {
        let length = property.length.map_or(Ok(1.0), |scalar| rows.number(scalar))?;
        if length < 0.0 || length.fract() != 0.0 {
            return Err(Fault::Wrong(format!("a list cannot be {length} long; a count in the header may be wrong")));
        }
        for _ in 0..length as u64 {
            match role {
                Role::Coordinate(axis) => row.position[axis] = rows.number(property.scalar)? as f32,
                Role::Corners => row.corners.push(rows.number(property.scalar)?),
                Role::Mark(mark) => match rows.number(property.scalar) {
                    Ok(number) => row.marks.set(mark, property.scalar, number as f32),
                    Err(Fault::Wrong(_)) => {}
                    Err(ended) => return Err(ended),
                },
                Role::Unused => rows.skip(property.scalar)?,
            }
        }
    }
    rows.end_row()
}

fn corners(indices: &[f64], vertex_count: u64) -> Result<Vec<u32>, Fault> {
    let corner = |&index: &f64| match index.fract() == 0.0 && (0.0..vertex_count as f64).contains(&index) {
        true => Ok(index as u32),
        false => Err(Fault::Wrong(format!("it names vertex {index}, but there are {vertex_count}, counted from 0"))),
    };
    indices.iter().map(corner).collect()
}

/// -1, or what an unsigned type makes of it, ends one strip and starts the next.
fn add_strips(indices: &[f64], vertex_count: u64, polygons: &mut Polygons) -> Result<(), Fault> {
    let is_unsigned_restart = |index: f64| [u16::MAX.into(), u32::MAX.into()].contains(&index);
    let is_restart = |&index: &f64| index == -1.0 || is_unsigned_restart(index) && index >= vertex_count as f64;
    for strip in indices.split(is_restart) {
        strip_triangles(&corners(strip, vertex_count)?).for_each(|triangle| polygons.push(&triangle));
    }
    Ok(())
}
