//! Wavefront OBJ.

use std::path::Path;

use glam::Vec3;

use super::Soup;
use crate::base::text;

/// The geometry of an OBJ file, line for line: materials, texture coordinates and normals are left out, so that a
/// fault in them costs nothing, and objects are not told apart.
fn geometry_lines(text: &str) -> String {
    let mut lines = String::with_capacity(text.len());
    let mut continued = 0;
    let mut statement = String::new();
    for line in text.lines() {
        let line = line.split('#').next().unwrap_or_default().trim_end();
        statement.push_str(line.trim_end_matches('\\'));
        statement.push(' ');
        continued += 1;
        if line.ends_with('\\') {
            continue;
        }
        let mut words = statement.split_whitespace();
        if let Some(keyword @ ("v" | "f")) = words.next() {
            lines.push_str(keyword);
            for word in words.take(if keyword == "v" { 3 } else { usize::MAX }) {
                lines.push(' ');
                lines.push_str(word.split('/').next().unwrap_or_default());
            }
        }
        lines.extend(std::iter::repeat_n('\n', std::mem::take(&mut continued)));
        statement.clear();
    }
    lines
}

/// The first line that `tobj` would refuse, which it does not say itself.
fn first_bad_line(lines: &str) -> Option<String> {
    let vertex_count = lines.lines().filter(|line| line.starts_with('v')).count() as i64;
    let mut so_far = 0;
    (1..).zip(lines.lines()).find_map(|(number, line)| {
        let mut words = line.split(' ');
        let problem = match words.next() {
            Some("v") => {
                so_far += 1;
                let numbers = words.filter(|word| word.parse::<f32>().is_ok_and(f32::is_finite)).count();
                (numbers != 3).then(|| "a vertex needs three finite numbers".to_owned())
            }
            Some("f") => {
                let names_a_vertex = |index: i64| index != 0 && (-so_far..=vertex_count).contains(&index);
                let stray = words.find(|word| !word.parse().is_ok_and(names_a_vertex));
                stray.map(|word| format!("a face names vertex `{word:.20}`, but there are {vertex_count}"))
            }
            _ => None,
        };
        problem.map(|problem| format!("line {number}: {problem}"))
    })
}

pub fn read(bytes: &[u8], _: &Path) -> Result<Soup, String> {
    let lines = geometry_lines(&text::decode(bytes).text);
    if let Some(problem) = first_bad_line(&lines) {
        return Err(problem);
    }
    let options = tobj::LoadOptions { ignore_points: true, ignore_lines: true, ..Default::default() };
    let no_materials = |_: &Path| Err(tobj::LoadError::OpenFileFailed);
    let (models, _) = tobj::load_obj_buf(&mut lines.as_bytes(), &options, no_materials).map_err(|e| e.to_string())?;
    let mut soup = Soup::default();
    for tobj::Model { mesh, .. } in models {
        let first = soup.vertices.len() as u32;
        soup.vertices.extend(mesh.positions.as_chunks().0.iter().copied().map(Vec3::from_array));
        let indices: Vec<u32> = mesh.indices.iter().map(|index| first + index).collect();
        if mesh.face_arities.is_empty() {
            soup.triangles.extend(indices.as_chunks().0);
        }
        let mut rest = &indices[..];
        for &arity in &mesh.face_arities {
            soup.add_polygon(rest.split_off(..arity as usize).ok_or("a face is cut short")?)?;
        }
    }
    Ok(soup)
}
