//! Reads `[[vehicle]]`.

use super::node::{Node, Read};
use super::table::Table;
use super::values::{FromNode, each};
use crate::rigid::{Controls, VehicleDef, Wheel};

impl FromNode for Wheel {
    fn read(node: &Node) -> Read<Self> {
        Table::read(node, |table| {
            Ok(Self {
                position: table.need("position")?,
                steers: table.or("steers", false)?,
                drives: table.or("drives", false)?,
                ..Default::default()
            })
        })
    }
}

fn cue(node: &Node) -> Read<(f64, Controls)> {
    Table::read(node, |table| {
        let controls = Controls {
            throttle: table.or("throttle", 0.0)?,
            steering: table.or("steering", 0.0)?,
            brake: table.or("brake", 0.0)?,
            ..Default::default()
        };
        Ok((table.or("time", 0.0)?, controls))
    })
}

/// The vehicle, and the name of its chassis.
pub fn read(table: &mut Table<'_>) -> Read<(VehicleDef, String)> {
    let base = VehicleDef::default();
    let def = VehicleDef {
        name: table.or("name", base.name)?,
        body: base.body,
        wheels: table.need("wheels")?,
        wheel_radius: table.or("wheel_radius", base.wheel_radius)?,
        travel: table.or("travel", base.travel)?,
        stiffness: table.get("stiffness")?,
        damping: table.get("damping")?,
        friction: table.or("friction", base.friction)?,
        rolling_resistance: table.or("rolling_resistance", base.rolling_resistance)?,
        engine_force: table.get("engine_force")?,
        top_speed: table.or("top_speed", base.top_speed)?,
        brake_force: table.get("brake_force")?,
        steering_angle: table.get("steering_angle")?.map_or(base.steering_angle, f32::to_radians),
        plan: table.get_with("plan", |list| each(list, cue))?.unwrap_or_default(),
        ..Default::default()
    };
    Ok((def, table.need("body")?))
}
