//! One sample of a run, as JSON and as text.

use std::fmt::{self, Display};

use glam::{DVec3, Vec3};
use serde::{Serialize, Serializer};

use crate::base::Result;
use crate::rigid::{BodyState, VehicleState};
use crate::world::{self, EmitterReport, Energy, EventKind, SoftReport, World};

/// The things of one kind that the text lists. JSON lists them all.
const MAX_LISTED: usize = 20;

/// Things by name, in the world's order.
struct Named<T>(Vec<(String, T)>);

impl<T: Serialize> Serialize for Named<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, thing)| (name, thing)))
    }
}

#[derive(Serialize)]
struct Points {
    positions: Vec<Vec3>,
    velocities: Vec<Vec3>,
    #[serde(skip_serializing_if = "Option::is_none")]
    masses: Option<Vec<f32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    triangles: Option<Vec<[u32; 3]>>,
}

#[derive(Serialize)]
struct Detailed<T> {
    #[serde(flatten)]
    summary: T,
    #[serde(flatten)]
    points: Option<Points>,
}

#[derive(Serialize)]
struct Corners {
    min: Vec3,
    max: Vec3,
}

#[derive(Serialize)]
struct Body {
    #[serde(flatten)]
    state: BodyState,
    #[serde(flatten)]
    bounds: Option<Corners>,
    /// What points have given it since the last sample, if it reports its contacts.
    #[serde(skip_serializing_if = "Option::is_none")]
    impulse: Option<Vec3>,
    #[serde(skip_serializing_if = "Option::is_none")]
    angular_impulse: Option<Vec3>,
}

#[derive(Serialize)]
struct Event {
    step: u64,
    kind: EventKind,
    things: [String; 2],
    user_data: [u64; 2],
    point: Vec3,
    impulse: Vec3,
}

/// What `pliant run` prints: as JSON through `Serialize`, and as text through `Display`.
#[derive(Serialize)]
pub struct Record {
    step: u64,
    time: f64,
    backend: &'static str,
    adapter: Option<String>,
    hash: String,
    step_ms: f64,
    substeps: u32,
    dispatches: u32,
    energy: Energy,
    warnings: Vec<String>,
    bodies: Named<Body>,
    vehicles: Named<VehicleState>,
    emitters: Named<Detailed<EmitterReport>>,
    soft: Named<Detailed<SoftReport>>,
    /// Since the last sample.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<Event>,
}

impl Record {
    /// Of `world` as it now is, whose steps have taken `step_ms` each. It drains the events and the impulses.
    pub fn take(world: &mut World, step_ms: f64, with_points: bool) -> Result<Self> {
        let mut report = world.report()?;
        let drained = world.drain_events();
        report.warnings.extend(
            (drained.lost > 0).then(|| format!("{} events did not fit: sample more often with --every", drained.lost)),
        );
        report.warnings.extend((drained.crowded_steps > 0).then(|| {
            format!(
                "in {} steps the device had no room for some events: have fewer things touch those that report",
                drained.crowded_steps
            )
        }));
        let events = Vec::from_iter(drained.events.into_iter().map(
            |world::Event { step, kind, things, user_data, point, impulse, .. }| {
                let things = things.map(|thing| world.identify(thing).map_or("", |(name, _)| name).to_owned());
                Event { step, kind, things, user_data, point, impulse }
            },
        ));
        let (mut emitters, mut soft) = (Vec::new(), Vec::new());
        for ((name, summary), id) in report.emitters.into_iter().zip(world.emitters()) {
            let view = world.emitter(id)?;
            let points = with_points.then(|| {
                let (positions, velocities) =
                    view.particles().map(|particle| (particle.position, particle.velocity)).unzip();
                Points { positions, velocities, masses: None, triangles: None }
            });
            emitters.push((name, Detailed { summary, points }));
        }
        for ((name, summary), id) in report.soft.into_iter().zip(world.soft_bodies()) {
            let view = world.soft(id)?;
            let points = with_points.then(|| {
                let (positions, velocities, masses) =
                    view.points().map(|point| (point.position, point.velocity, point.mass)).collect();
                Points { positions, velocities, masses: Some(masses), triangles: Some(view.triangles()) }
            });
            soft.push((name, Detailed { summary, points }));
        }
        let mut bodies = Vec::new();
        for ((name, state), id) in report.bodies.into_iter().zip(Vec::from_iter(world.bodies().map(|(id, _)| id))) {
            let given = world.body_def(id)?.report_contacts.then(|| world.drain_impulse(id)).transpose()?;
            let bounds = world.body_bounds(id)?.map(|bounds| Corners { min: bounds.min, max: bounds.max });
            bodies.push((
                name,
                Body {
                    state,
                    bounds,
                    impulse: given.map(|own| own.linear),
                    angular_impulse: given.map(|own| own.angular),
                },
            ));
        }
        Ok(Self {
            step: world.steps(),
            time: world.time(),
            backend: world.backend().name(),
            adapter: world.backend().gpu().map(|gpu| gpu.summary().name),
            hash: format!("{:016x}", world.hash()?),
            step_ms,
            substeps: world.substeps(),
            dispatches: world.dispatches(),
            energy: report.energy,
            warnings: report.warnings,
            bodies: Named(bodies),
            vehicles: Named(report.vehicles),
            emitters: Named(emitters),
            soft: Named(soft),
            events,
        })
    }
}

fn place(at: impl Into<DVec3>) -> String {
    let [x, y, z] = at.into().to_array().map(|x| (x * 1e3).round() / 1e3 + 0.0);
    format!("({x:.3}, {y:.3}, {z:.3})")
}

fn motion(max_speed: f32, is_asleep: bool) -> String {
    if is_asleep { "asleep".to_owned() } else { format!("up to {max_speed:.3} m/s") }
}

impl<T> Named<T> {
    fn list(&self, f: &mut fmt::Formatter<'_>, kind: &str, describe: impl Fn(&T) -> String) -> fmt::Result {
        for (name, thing) in self.0.iter().take(MAX_LISTED) {
            write!(f, "\n  {kind:<7} {:<12} {}", name.escape_debug().to_string(), describe(thing))?;
        }
        match self.0.len().saturating_sub(MAX_LISTED) {
            0 => Ok(()),
            more => write!(f, "\n  {kind:<7} and {more} more, which --json lists"),
        }
    }
}

impl Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, time, step_ms, substeps, dispatches, hash, .. } = self;
        let path = self.adapter.as_ref().map_or("the CPU path".to_owned(), |name| format!("the GPU path, {name}"));
        writeln!(f, "step {step}, {time:.3} s, on {path}")?;
        writeln!(f, "  {step_ms:.3} ms a step, {substeps} soft substeps, {dispatches} dispatches, hash {hash}")?;
        let Energy { kinetic, potential, elastic, .. } = self.energy;
        write!(f, "  energy: {kinetic:.3} J kinetic, {potential:.3} J potential, {elastic:.3} J elastic")?;
        self.bodies.list(f, "body", |Body { state: body, .. }| {
            let state = if body.asleep {
                ", asleep"
            } else if body.parked {
                ", parked"
            } else {
                ""
            };
            format!("at {}, {:.3} m/s{state}", place(body.position), body.velocity.length())
        })?;
        self.vehicles.list(f, "vehicle", |VehicleState { speed, wheels, .. }| {
            format!("{speed:.3} m/s, {} wheels on the ground", wheels.iter().filter(|wheel| wheel.load > 0.0).count())
        })?;
        self.emitters.list(
            f,
            "emitter",
            |Detailed { summary: EmitterReport { alive, born, center, max_speed, asleep, .. }, .. }| {
                format!("{alive} alive of {born} born, around {}, {}", place(*center), motion(*max_speed, *asleep))
            },
        )?;
        self.soft.list(
            f,
            "soft",
            |Detailed { summary: SoftReport { points, center, volume, max_speed, asleep, .. }, .. }| {
                format!("{points} points around {}, {volume:.4} m³, {}", place(*center), motion(*max_speed, *asleep))
            },
        )?;
        for Event { step, kind, things: [first, second], point, .. } in self.events.iter().take(MAX_LISTED) {
            let verb = match kind {
                EventKind::ContactBegan => "met",
                EventKind::ContactEnded => "parted from",
                EventKind::SensorEntered => "entered",
                EventKind::SensorLeft => "left",
            };
            write!(
                f,
                "\n  step {step}: {} {verb} {} at {}",
                second.escape_debug(),
                first.escape_debug(),
                place(*point)
            )?;
        }
        if self.events.len() > MAX_LISTED {
            write!(f, "\n  and {} more events, which --json lists", self.events.len() - MAX_LISTED)?;
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "\n  warning: {warning}"))
    }
}
