// Draws the normal of each active contact of a soft body's vertex, from the solver's own list.

@group(1) @binding(0) var<storage, read> tables: array<vec4u>;
@group(1) @binding(1) var<storage, read> arena: array<vec4u>;
@group(1) @binding(2) var<storage, read> counts: array<u32>;
@group(1) @binding(3) var<storage, read> points: array<Point>;
@group(1) @binding(4) var<storage, read> frames: array<Frame>;

// `call.slots` is the word that counts them.
@vertex
fn contact_vertex(@builtin(vertex_index) vertex: u32) -> LineVarying {
    let contact = load_contact(call.first + vertex / 6u * CONTACT_QUADS);
    let body = load_contact_body(contact.body);
    let is_listed = (vertex / 6u < counts[call.slots]) & (contact.body != 0u) & (contact.state != CONTACT_INACTIVE);
    if !(is_listed & is_soft(body) & (contact.point < body.vertex_count)) {
        return LineVarying(CULLED, 0.0, vec3f());
    }
    var position = frames[body.frame].origin;
    for (var corner = 0u; corner < node_count(body, contact.point); corner++) {
        let node = node_of(body, contact.point, corner);
        position += points[body.first + node.slot].position * node.weight;
    }
    let half = contact.normal * (CONTACT_LENGTH * view.distance);
    return line_corner(Segment(position - half, CONTACT_COLOR, position + half, 2.5), vertex);
}
