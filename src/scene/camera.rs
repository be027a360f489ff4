//! Where a scene is seen from.

use std::sync::LazyLock;

use glam::Vec3;

use crate::base::setting::{Access, Number, Optional, Parsed, Setting, Table, Text, Value, field, path, vector};
use crate::base::{Invalid, check};
use crate::geometry::Aabb;
use crate::world::{Curve, TrackDef};

/// From the target to the camera, if the scene gives no `position`.
const DEFAULT_DIRECTION: Vec3 = Vec3::new(0.45, 0.36, 0.82);

/// A point of view, with +y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Where it is (m).
    pub position: Vec3,
    /// What it looks at (m). Shadows are sharpest around this point.
    pub target: Vec3,
    /// The angle that it sees from bottom to top (rad).
    pub fov: f32,
}

impl Camera {
    /// A camera that sees all of `bounds`.
    pub fn framing(bounds: Aabb) -> Self {
        CameraTable::default().fill_in(bounds)
    }

    /// The same view from `shift` away.
    pub fn moved(self, shift: Vec3) -> Self {
        Self { position: self.position + shift, target: self.target + shift, ..self }
    }
}

/// What a scene says of its camera.
#[derive(Clone, PartialEq)]
pub struct CameraTable {
    /// The thing that `position` and `target` are measured from.
    pub follow: Option<String>,
    position: Option<Vec3>,
    target: Option<Vec3>,
    fov_degrees: f32,
}

impl Default for CameraTable {
    fn default() -> Self {
        Self { follow: None, position: None, target: None, fov_degrees: 40.0 }
    }
}

pub static CAMERA: LazyLock<Table<CameraTable>> = LazyLock::new(|| {
    type CameraSetting = Setting<CameraTable>;
    let settings = [
        CameraSetting::looks("position", field!(position), Optional(vector()))
            .unit("m")
            .default_from("so as to see everything")
            .doc("where it is"),
        CameraSetting::looks("target", field!(target), Optional(vector()))
            .unit("m")
            .default_from("the middle of everything")
            .doc("what it looks at"),
        CameraSetting::looks("fov", field!(fov_degrees), Number(0.1..=170.0))
            .unit("degrees")
            .doc("the angle that it sees from bottom to top"),
        CameraSetting::looks("follow", field!(follow), Optional(Text)).doc(
            "the name of a body, a soft body or an emitter: the two points are measured from that, and move with it",
        ),
    ];
    Table::new("camera", CameraTable::default(), settings).rules(|camera| {
        let differ = camera.position.is_none() || camera.position != camera.target;
        check::that(differ, "target", "must differ from `position`")
    })
});

impl CameraTable {
    pub fn read(table: &Value) -> Parsed<Self> {
        let camera = CAMERA.read(table)?;
        CAMERA.check(&camera).map(|()| camera)
    }

    pub fn is_complete(&self) -> bool {
        self.position.is_some() && self.target.is_some()
    }

    /// The overrides that turn it into `camera`. What it gives already is left as it is written.
    #[cfg(feature = "viewer")]
    pub fn overrides_for(&self, camera: &Camera) -> Vec<super::Override> {
        /// A smaller difference, as a share of the distance to the target or of the angle, is rounding.
        const SAME: f32 = 1e-5;
        let tolerance = SAME * camera.position.distance(camera.target);
        let points = [("position", self.position, camera.position), ("target", self.target, camera.target)];
        let moved = points.into_iter().filter(|(_, given, now)| given.is_none_or(|at| at.distance(*now) > tolerance));
        let mut values: Vec<_> = moved.map(|(key, _, now)| (key, format!("{:?}", now.to_array()))).collect();
        let degrees = camera.fov.to_degrees();
        if (degrees - self.fov_degrees).abs() > SAME * degrees {
            values.push(("fov", format!("{degrees:?}")));
        }
        values.into_iter().map(|(key, value)| super::Override::new(format!("camera.{key}"), value)).collect()
    }

    /// Chooses what is missing so as to see `bounds`.
    pub fn fill_in(&self, bounds: Aabb) -> Camera {
        let usable = !bounds.is_empty() && bounds.size().length().is_finite();
        let bounds = if usable { bounds } else { Aabb::around(Vec3::Y, Vec3::ONE) };
        let target = self.target.unwrap_or(bounds.center());
        let fov = self.fov_degrees.to_radians();
        let radius = bounds.size().length() / 2.0 + bounds.center().distance(target);
        let distance = if radius > 0.0 { radius } else { 1.0 } / (fov / 2.0).sin();
        Camera { position: self.position.unwrap_or(target + DEFAULT_DIRECTION.normalize() * distance), target, fov }
    }
}

/// A track of one of the camera's settings.
#[derive(Clone)]
pub struct CameraTrack {
    /// Those of its path, after `camera`.
    steps: Vec<String>,
    curve: Curve,
}

impl CameraTrack {
    /// `def` must be valid. `earlier` are the camera's other tracks.
    pub fn new(def: &TrackDef, camera: &CameraTable, earlier: &[Self]) -> Parsed<Self> {
        let steps: Vec<&str> = def.path.split('.').skip(1).take(path::MAX_STEPS).collect();
        let in_path = |invalid: Invalid| Invalid::new("path", invalid.under(path::CAMERA));
        if steps.is_empty() {
            return Err(in_path(path::names_no_key()));
        }
        let mut spelled = Vec::new();
        CAMERA.access(&mut camera.clone(), &steps, Access::Spell(&mut spelled)).map_err(in_path)?;
        let is_taken = earlier.iter().any(|other| other.steps.iter().zip(&spelled).all(|(a, b)| a == b));
        check::that(!is_taken, "path", format_args!("`camera.{}` has a track already", steps[0]))?;
        let curve = Curve::new(def, |value| {
            let outcome = CAMERA.access(&mut camera.clone(), &steps, Access::Set(value));
            outcome.map(|()| Value::Unset).map_err(|invalid| invalid.under(path::CAMERA))
        })?;
        Ok(Self { steps: spelled, curve })
    }

    /// Gives `camera` its value at `time`, unless that would put it at its own target.
    pub fn apply(&self, camera: &mut CameraTable, time: f64) {
        let mut value = Value::Unset;
        self.curve.write(self.curve.locate(time), &mut value);
        let steps = Vec::from_iter(self.steps.iter().map(String::as_str));
        let mut changed = camera.clone();
        if CAMERA.access(&mut changed, &steps, Access::Set(&value)).and_then(|()| CAMERA.check(&changed)).is_ok() {
            *camera = changed;
        }
    }
}
