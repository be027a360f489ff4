// The pool of frames, as eight words for each. What a material remembers is kept there too, a number to a word. It is declared as
// words because a thread that writes one component of a vector may write them all.

@group(0) @binding(7) var<storage, read_write> words: array<f32>;

fn load_words(first: u32, stride: u32) -> vec3f {
    return vec3f(words[first], words[first + stride], words[first + 2u * stride]);
}

fn store_words(first: u32, stride: u32, value: vec3f) {
    words[first] = value.x;
    words[first + stride] = value.y;
    words[first + 2u * stride] = value.z;
}

fn load_origin(frame: u32) -> vec3f {
    return load_words(8u * frame, 1u);
}

fn store_origin(frame: u32, origin: vec3f) {
    store_words(8u * frame, 1u, origin);
}

fn load_rotation(frame: u32) -> vec4f {
    return vec4f(load_words(8u * frame + 4u, 1u), words[8u * frame + 7u]);
}

fn store_rotation(frame: u32, rotation: vec4f) {
    store_words(8u * frame + 4u, 1u, rotation.xyz);
    words[8u * frame + 7u] = rotation.w;
}

fn load_frame(frame: u32) -> Frame {
    return Frame(load_origin(frame), 0.0, load_rotation(frame));
}

fn store_frame(frame: u32, value: Frame) {
    store_origin(frame, value.origin);
    store_rotation(frame, value.rotation);
}
