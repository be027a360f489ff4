// Gusts: six plane waves carried along by the wind. Each pushes across its own wave vector, so the sum has no
// divergence.

fn gust_wave(wave: vec4f, push: vec4f, place: vec3f, age: f32) -> vec3f {
    let cycles = dot(place, wave.xyz) + (age * wave.w + push.w);
    let phase = cycles - floor(cycles) - 0.5;
    return push.xyz * (phase * (1.0 - phase * phase * 4.0));
}

fn gust(wind: Force, position: vec3f, time: f32) -> vec3f {
    let place = (position - wind.vector * time) * wind.inverse_scale;
    let age = time * wind.strength * wind.inverse_scale;
    // Written out, so that the waves stay constants and no array is indexed.
    let sum = gust_wave(GUST_WAVES[0], GUST_PUSHES[0], place, age)
        + gust_wave(GUST_WAVES[1], GUST_PUSHES[1], place, age)
        + gust_wave(GUST_WAVES[2], GUST_PUSHES[2], place, age)
        + gust_wave(GUST_WAVES[3], GUST_PUSHES[3], place, age)
        + gust_wave(GUST_WAVES[4], GUST_PUSHES[4], place, age)
        + gust_wave(GUST_WAVES[5], GUST_PUSHES[5], place, age);
    return sum * (wind.strength * GUST_GAIN);
}
