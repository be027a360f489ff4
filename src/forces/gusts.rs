//! Gusts: six plane waves carried along by the wind. Each pushes across its own wave vector, so the sum has no
//! divergence. The twin of `shaders/forces/gusts.wgsl`.

use glam::{Vec4, vec4};

use super::table::Force;
use crate::lanes::*;

/// Wave vectors in cycles per gust size, and in `w` the cycles that pass while a gust moves its own size.
pub const WAVES: [Vec4; 6] = [
    vec4(0.37, 0.12, -0.21, 0.17),
    vec4(-0.11, 0.46, 0.29, -0.23),
    vec4(0.26, -0.31, 0.53, 0.29),
    vec4(-0.67, -0.43, 0.19, -0.37),
    vec4(0.41, 0.79, 0.47, 0.43),
    vec4(0.59, -0.61, -0.97, -0.53),
];

/// The unit direction of each wave's push, and in `w` its phase in cycles.
pub const PUSHES: [Vec4; 6] = [
    vec4(0.0, 0.868_243, 0.496_139, 0.13),
    vec4(0.934_998, 0.0, 0.354_654, 0.71),
    vec4(0.0, 0.863_188, 0.504_883, 0.37),
    vec4(0.272_824, 0.0, 0.962_064, 0.89),
    vec4(0.887_584, -0.460_645, 0.0, 0.53),
    vec4(0.854_369, 0.0, 0.519_668, 0.29),
];

/// Makes the root mean square 1: that of one wave, f·(1 - 4f²), is √(2/105), and there are six.
pub const GAIN: f32 = 2.958_04;

#[inline(always)]
pub fn gust<S: Simd>(wind: &Force, position: V3<S>, time: f32) -> V3<S> {
    let place = (position - wind.vector * time) * wind.inverse_scale;
    let age = time * wind.strength * wind.inverse_scale;
    let mut sum = V3::zero(position.simd());
    for (wave, push) in WAVES.into_iter().zip(PUSHES) {
        let cycles = place.x * wave.x + place.y * wave.y + place.z * wave.z + (age * wave.w + push.w);
        let phase = cycles - cycles.floor() - 0.5;
        sum += V3::splat(position.simd(), push.truncate()) * (phase * (1.0 - phase * phase * 4.0));
    }
    sum * (wind.strength * GAIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gusts_have_no_divergence() {
        for (wave, push) in WAVES.into_iter().zip(PUSHES) {
            assert!(wave.truncate().dot(push.truncate()).abs() < 1e-5, "{wave} {push}");
            assert!((push.truncate().length() - 1.0).abs() < 1e-5);
        }
    }
}
