// Rigid bodies.

@group(1) @binding(0) var<storage, read> objects: array<Object>;

fn placed(object: Object, corner: vec3f, normal: vec3f) -> ModelVarying {
    let position = object.position + rotate(object.rotation, corner * object.scale);
    return model_vertex(position, rotate(object.rotation, normal), object.coat);
}

@vertex
fn rigid_vertex(@builtin(instance_index) instance: u32, @location(0) corner: vec3f, @location(1) normal: vec3f) -> ModelVarying {
    let object = objects[call.first + instance];
    var vertex = placed(object, corner, normal);
    vertex.uv.x = select(1.0, corner.z, (object.coat.flags & BANDED) != 0u);
    return vertex;
}

@vertex
fn painted_rigid_vertex(
    @builtin(instance_index) instance: u32,
    @location(0) corner: vec3f,
    @location(1) normal: vec3f,
    paint: VertexPaint,
) -> ModelVarying {
    let object = objects[call.first + instance];
    return with_paint(placed(object, corner, normal), object.coat, paint);
}
