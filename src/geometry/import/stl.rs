//! STL, as text or binary.

use std::io::Cursor;
use std::path::Path;

use super::Soup;
use crate::base::text;

const HEADER_BYTES: usize = 80;
const FACE_BYTES: usize = 50;

pub fn read(bytes: &[u8], _: &Path) -> Result<Soup, String> {
    let claimed =
        bytes.get(HEADER_BYTES..).and_then(<[u8]>::first_chunk).map(|&count| u32::from_le_bytes(count) as usize);
    let held = bytes.len().saturating_sub(HEADER_BYTES + 4) / FACE_BYTES;
    // A binary file may begin with "solid" too. Any four bytes of text would claim millions of faces.
    let tidy =
        if claimed.is_some_and(|claimed| claimed <= held) && bytes[HEADER_BYTES..].contains(&0) && !is_utf16(bytes) {
            [&[0; HEADER_BYTES], &bytes[HEADER_BYTES..]].concat()
        } else {
            one_solid(&text::decode(bytes).text).ok_or_else(|| match claimed {
                Some(claimed) => format!("is cut short: it should have {claimed} faces, and has room for {held}"),
                None => "is too short to be an STL file".to_owned(),
            })?
        };
    let mut soup = Soup::default();
    for face in stl_io::create_stl_reader(&mut Cursor::new(tidy)).map_err(|error| error.to_string())? {
        let first = soup.vertices.len() as u32;
        let face = face.map_err(|error| format!("face {}: {:.200}", first / 3 + 1, error.to_string()))?;
        soup.vertices.extend(face.vertices.map(|vertex| glam::Vec3::from_array(vertex.0)));
        soup.triangles.push([first, first + 1, first + 2]);
    }
    Ok(soup)
}

fn is_utf16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, b's' | b'S', 0, ..] | [0xfe, 0xff, 0, b's' | b'S', ..])
}

/// The text as `stl_io` takes it: one solid, in lower case, with no normals that could be NaN. None if it is not STL text.
fn one_solid(text: &str) -> Option<Vec<u8>> {
    let text = text.to_lowercase();
    if !text.trim_start().starts_with("solid") || text.contains('\0') {
        return None;
    }
    let lines = text.lines().map(str::trim).filter(|line| !(line.starts_with("solid") || line.starts_with("endsolid")));
    let lines = lines.map(|line| if line.starts_with("facet") { "facet normal 0 0 0" } else { line });
    let end = text.trim_end().lines().next_back().filter(|line| line.trim().starts_with("endsolid"));
    Some(["solid mesh"].into_iter().chain(lines).chain(end).collect::<Vec<_>>().join("\n").into_bytes())
}
