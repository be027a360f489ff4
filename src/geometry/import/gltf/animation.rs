//! Reads the channels of one of a document's animations.

use glam::{Vec3, Vec4};
use serde::Deserialize;

use super::accessor;
use super::document::Document;
use super::json::{self, Index};
use crate::base::limits::MAGNITUDE;
use crate::geometry::ClipChoice;
use crate::geometry::clip::channel::{Channel, Interpolation, Property};

/// The most morph targets that a channel may weigh.
const MAX_TARGETS: usize = 10_000;

pub fn channels(document: &Document<'_>, choice: &ClipChoice) -> Result<Vec<Channel>, String> {
    let all = (0..document.count::<json::Animation>()).map(|index| document.get::<json::Animation>(Index::new(index)));
    let all = all.collect::<Result<Vec<_>, _>>()?;
    let index = choice.find(&Vec::from_iter(all.iter().map(|own| own.name.as_str().unwrap_or_default())))?;
    let mut channels = Vec::new();
    for (number, channel) in all[index].channels.as_array().into_iter().flatten().enumerate() {
        let read = || {
            let describe = |error: serde_json::Error| format!("{:.200}", error.to_string());
            let json::Channel { sampler, target } = json::Channel::deserialize(channel).map_err(describe)?;
            let found =
                all[index].samplers.get(sampler).ok_or(format!("names samplers[{sampler}], which is not there"))?;
            read_channel(document, &target, &json::Sampler::deserialize(found).map_err(describe)?)
        };
        channels.extend(read().map_err(|problem| format!("animations[{index}].channels[{number}]: {problem}"))?);
    }
    Ok(channels)
}

/// One channel; or one for each morph target; or none, if it moves something other than a node, such as a material.
fn read_channel(
    document: &Document<'_>,
    target: &json::Target,
    sampler: &json::Sampler,
) -> Result<Vec<Channel>, String> {
    let Some(node) = target.node else { return Ok(Vec::new()) };
    document.get(node)?;
    let vectors = || Ok::<_, String>(accessor::floats::<3>(document, sampler.output)?.into_iter().map(Vec3::from));
    let (property, values): (_, Vec<Vec4>) = match target.path.as_str() {
        "translation" => (Property::Translation, vectors()?.map(|vector| vector.extend(0.0)).collect()),
        "scale" => (Property::Scale, vectors()?.map(|vector| vector.extend(0.0)).collect()),
        "rotation" => {
            (Property::Rotation, accessor::floats(document, sampler.output)?.into_iter().map(Vec4::from).collect())
        }
        "weights" => {
            let weights = accessor::floats(document, sampler.output)?.into_iter();
            (Property::Weight(0), weights.map(|[weight]| Vec4::splat(weight)).collect())
        }
        _ => return Ok(Vec::new()),
    };
    let (interpolation, values_a_key) = match sampler.interpolation.as_deref().unwrap_or("LINEAR") {
        "STEP" => (Interpolation::Step, 1),
        "LINEAR" => (Interpolation::Linear, 1),
        "CUBICSPLINE" => (Interpolation::CubicSpline, 3),
        other => return Err(format!("`{other:.40}` is no interpolation")),
    };
    let times = accessor::floats::<1>(document, sampler.input)?.into_flattened();
    if times.is_empty() || !times.is_sorted() || !times.iter().all(|time| time.abs() < MAGNITUDE) {
        return Err(format!("{} must hold times that are finite and in order", sampler.input));
    }
    if !values.iter().all(|value| value.abs().cmplt(Vec4::splat(MAGNITUDE)).all()) {
        return Err(format!("{} holds a value that is too large, or not a number", sampler.output));
    }
    let count = times.len() * values_a_key;
    let width = if property == Property::Weight(0) { values.len() / count } else { 1 };
    if values.len() != count * width || width > MAX_TARGETS {
        return Err(format!("{} has {} values, for {} times", sampler.output, values.len(), times.len()));
    }
    let channel = |column: usize| Channel {
        node: node.0,
        property: if let Property::Weight(_) = property { Property::Weight(column) } else { property },
        interpolation,
        times: times.clone(),
        values: values.iter().skip(column).step_by(width).copied().collect(),
    };
    Ok((0..width).map(channel).collect())
}
