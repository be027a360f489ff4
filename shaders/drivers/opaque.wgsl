// Mesa 22's software driver may compile a shader anew for each dispatch or draw, and never free those, if a branch
// depends on uniforms alone. So a uniform that decides a branch or a loop goes through this. It gives the same number,
// since no buffer is empty, but no compiler can tell. The including shader binds `tables`.
fn opaque(uniform_value: u32) -> u32 {
    return uniform_value + u32(arrayLength(&tables) == 0u);
}

// Metal's compiler may regroup sums. A difference of two large positions goes through this before something small is added to it,
// which would otherwise be rounded away. It gives the same vector.
fn bracketed(difference: vec3f) -> vec3f {
    return bitcast<vec3f>(bitcast<vec3u>(difference) ^ vec3u(opaque(0u)));
}
