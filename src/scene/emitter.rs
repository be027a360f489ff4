//! Reads `[[emitter]]`.

use super::common::Common;
use super::forces::own_forces;
use super::node::{Node, Read};
use super::shapes::Shapes;
use super::table::Table;
use super::values::{FromNode, one_or_each};
use crate::particles::{EmitterDef, Source};

/// The time between births at a rate.
fn delay(rate: &Node) -> Read<f64> {
    let per_second = f64::read(rate)?;
    if (1e-9..=1e10).contains(&per_second) {
        Ok(per_second.recip())
    } else {
        Err(rate.mismatch("from 1e-9 to 1e10 a second"))
    }
}

/// A time that is never reached is no time at all.
fn finite_time(table: &mut Table<'_>, key: &'static str) -> Read<Option<f64>> {
    Ok(table.get(key)?.filter(|&seconds| seconds != f64::INFINITY))
}

/// Also gives the name of the body that it rides on.
pub fn read(table: &mut Table<'_>, shapes: &mut Shapes) -> Read<(EmitterDef, Option<String>)> {
    let Common { position, rotation, velocity, color, material } = Common::read(table)?;
    let base = EmitterDef::default();
    table.either("spawn_delay", "rate")?;
    table.either("spread", "shape")?;
    let spread = table.get_with("spread", one_or_each)?.map(|spread| Source::Spread(glam::Vec3::from_array(spread)));
    let inside = table.get_with("shape", |node| shapes.read(node))?.map(Source::Inside);
    let def = EmitterDef {
        name: base.name,
        position,
        rotation,
        velocity,
        color,
        material,
        source: inside.or(spread).unwrap_or(base.source),
        cone: table.or("cone", 0f32)?.to_radians(),
        count: table.or("count", base.count)?,
        spawn_delay: table.get_with("rate", delay)?.or(table.get("spawn_delay")?).unwrap_or(base.spawn_delay),
        spawn_variance: table.or("spawn_variance", base.spawn_variance)?,
        lifetime: finite_time(table, "lifetime")?,
        looping: table.or("loop", base.looping)?,
        reset_after: finite_time(table, "reset_after")?,
        destroy_after: finite_time(table, "destroy_after")?,
        mass: table.or("mass", base.mass)?,
        radius: table.or("radius", base.radius)?,
        speed_variance: table.or("speed_variance", base.speed_variance)?,
        size_variance: table.or("size_variance", base.size_variance)?,
        lifetime_variance: table.or("lifetime_variance", base.lifetime_variance)?,
        forces: own_forces(table)?,
        end_color: table.get("end_color")?,
        end_size: table.or("end_size", base.end_size)?,
        full_speed: table.get("full_speed")?,
        streak: table.get("streak")?,
        opacity: table.or("opacity", base.opacity)?,
        on_demand: table.or("on_demand", base.on_demand)?,
        glow: table.or("glow", base.glow)?,
        draw: table.get_with("draw", |node| shapes.read(node))?,
        layers: table.or("layers", base.layers)?,
        collides_with: table.or("collides_with", base.collides_with)?,
        pushes: table.or("pushes", base.pushes)?,
        self_collides: table.or("self_collides", base.self_collides)?,
        report_hits: table.or("report_hits", base.report_hits)?,
        dies_on_hit: table.or("dies_on_hit", base.dies_on_hit)?,
        body: None,
        ..Default::default()
    };
    Ok((def, table.get("body")?))
}
