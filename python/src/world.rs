//! A world that a scene has built. Its things go by their places in its lists, and arrays leave as bytes.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pliant::glam::{UVec2, Vec3};
use pliant::lab::Record;
use pliant::{BodyId, Camera, Override, Scene, Shot, Snapshot};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyMapping};

use crate::machine::{backend, detached, gpu, keep_renderer, path_choice, take_renderer, with_threads};
use crate::value::{from_python, to_python};
use crate::{Failure, Outcome};

/// Stepping looks for Ctrl-C this often.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

struct State {
    world: pliant::World,
    bodies: Vec<BodyId>,
    /// Made for the first frame.
    shot: Option<Shot>,
    /// The steps that have been taken here, and their time.
    taken: u64,
    spent: Duration,
}

#[pyclass(frozen, module = "pliant._native")]
pub struct World {
    scene: Scene,
    state: Mutex<State>,
}

fn nth<T: Copy>(ids: &[T], index: usize) -> Outcome<T> {
    ids.get(index).copied().ok_or_else(|| Failure(format!("there is no thing {index}")))
}

impl World {
    /// The lock is taken only while the interpreter's is not held, and outside the pool, so no two threads wait for each other.
    fn with<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut State) -> Outcome<T> + Send) -> Outcome<T> {
        py.detach(|| {
            let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
            if state.world.backend().gpu().is_some() {
                // It is refused in a forked process.
                gpu()?;
            }
            with_threads(|| work(state))
        })
    }

    fn array<'py, T: bytemuck::Pod + Send>(
        &self,
        py: Python<'py>,
        work: impl FnOnce(&mut State) -> Outcome<Vec<T>> + Send,
    ) -> Outcome<Bound<'py, PyByteArray>> {
        Ok(PyByteArray::new(py, bytemuck::cast_slice(&self.with(py, work)?)))
    }
}

#[pymethods]
impl World {
    #[new]
    fn new(
        source: &Bound<'_, PyAny>,
        changes: Vec<(String, Bound<'_, PyAny>)>,
        path: &str,
        scale: Option<f64>,
    ) -> PyResult<Self> {
        let changes = changes.iter().map(|(path, value)| Ok(Override::of(path, from_python(value, path)?)));
        let (changes, choice) = (changes.collect::<PyResult<Vec<_>>>()?, path_choice(path)?);
        let table = source.cast::<PyMapping>().is_ok().then(|| from_python(source, "scene")).transpose()?;
        let file: PathBuf = if table.is_some() { PathBuf::new() } else { source.extract()? };
        Ok(detached(source.py(), || {
            let scene =
                table.map_or_else(|| Scene::open(file, &changes), |table| Scene::from_value(&table, &changes))?;
            let scene = scale.map_or_else(|| Ok(scene.clone()), |scale| scene.scaled(scale))?;
            let mut world = scene.build()?;
            let backend = backend(choice.suited_to(&mut world))?;
            world.set_backend(backend).and_then(|()| world.prepare())?;
            let bodies = world.bodies().map(|(id, _)| id).collect();
            Ok(Self { scene, state: State { world, bodies, shot: None, taken: 0, spent: Duration::ZERO }.into() })
        })?)
    }

    fn name(&self) -> &str {
        self.scene.name()
    }

    fn duration(&self) -> Option<f64> {
        self.scene.duration()
    }

    /// Its steps, its time and its path.
    fn clock(&self, py: Python<'_>) -> Outcome<(u64, f64, &'static str)> {
        self.with(py, |State { world, .. }| Ok((world.steps(), world.time(), world.backend().name())))
    }

    /// Those of its bodies, its soft bodies and its emitters.
    fn names(&self, py: Python<'_>) -> Outcome<(Vec<String>, Vec<String>, Vec<String>)> {
        self.with(py, |State { world, .. }| {
            let soft = world.soft_bodies().into_iter().map(|id| Ok(world.soft_def(id)?.name.clone()));
            let emitters = world.emitters().into_iter().map(|id| Ok(world.emitter_def(id)?.name.clone()));
            Ok((
                world.bodies().map(|(_, def)| def.name.clone()).collect(),
                soft.collect::<Outcome<_>>()?,
                emitters.collect::<Outcome<_>>()?,
            ))
        })
    }

    fn step(&self, py: Python<'_>, mut count: u64) -> PyResult<()> {
        while count > 0 {
            self.with(py, |state| {
                let (start, before) = (Instant::now(), state.spent);
                while count > 0 && state.spent - before < SIGNAL_PERIOD {
                    state.world.step()?;
                    (count, state.taken, state.spent) = (count - 1, state.taken + 1, before + start.elapsed());
                }
                Ok(())
            })?;
            py.check_signals()?;
        }
        Ok(())
    }

    fn set(&self, path: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let given = from_python(value, path)?;
        Ok(self.with(value.py(), |state| Ok(state.world.set(path, given)?))?)
    }

    fn get<'py>(&self, py: Python<'py>, path: &str) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.with(py, |state| Ok(state.world.get(path)?))?)
    }

    fn set_backend(&self, py: Python<'_>, path: &str) -> Outcome {
        self.with(py, |State { world, .. }| {
            let backend = backend(path_choice(path)?.suited_to(world))?;
            Ok(world.set_backend(backend)?)
        })
    }

    fn hash(&self, py: Python<'_>) -> Outcome<u64> {
        self.with(py, |state| Ok(state.world.hash()?))
    }

    /// As JSON.
    fn report(&self, py: Python<'_>, with_points: bool) -> Outcome<String> {
        self.with(py, |state| {
            let start = Instant::now();
            state.world.wait()?;
            state.spent += if state.taken > 0 { start.elapsed() } else { Duration::ZERO };
            let step_ms = state.spent.as_secs_f64() * 1e3 / state.taken.max(1) as f64;
            Ok(serde_json::to_string(&Record::take(&mut state.world, step_ms, with_points)?)?)
        })
    }

    /// Its position, velocity and spin, and its orientation as x, y, z and w.
    fn body<'py>(&self, py: Python<'py>, index: usize) -> Outcome<Bound<'py, PyByteArray>> {
        self.array(py, |state| {
            let body = state.world.body(nth(&state.bodies, index)?)?;
            Ok([
                [body.position, body.velocity, body.spin].map(|own| own.to_array()).as_flattened(),
                &body.orientation.to_array(),
            ]
            .concat())
        })
    }

    /// For each point its position, its velocity and its mass.
    fn points<'py>(&self, py: Python<'py>, index: usize) -> Outcome<Bound<'py, PyByteArray>> {
        self.array(py, |State { world, .. }| {
            Ok(world
                .soft(nth(&world.soft_bodies(), index)?)?
                .points()
                .map(|own| row(own.position, own.velocity, own.mass))
                .collect())
        })
    }

    fn triangles<'py>(&self, py: Python<'py>, index: usize) -> Outcome<Bound<'py, PyByteArray>> {
        self.array(py, |State { world, .. }| Ok(world.soft(nth(&world.soft_bodies(), index)?)?.triangles()))
    }

    /// For each living particle its position, its velocity and its age.
    fn particles<'py>(&self, py: Python<'py>, index: usize) -> Outcome<Bound<'py, PyByteArray>> {
        self.array(py, |State { world, .. }| {
            Ok(world
                .emitter(nth(&world.emitters(), index)?)?
                .particles()
                .map(|own| row(own.position, own.velocity, own.age))
                .collect())
        })
    }

    fn push_body(&self, py: Python<'_>, index: usize, impulse: [f32; 3], point: Option<[f32; 3]>) -> Outcome {
        self.with(py, |state| {
            Ok(state.world.apply_impulse(nth(&state.bodies, index)?, impulse.into(), point.map(Vec3::from))?)
        })
    }

    fn push_soft(&self, py: Python<'_>, index: usize, impulse: [f32; 3], point: Option<[f32; 3]>) -> Outcome {
        self.with(py, |State { world, .. }| {
            Ok(world.push_soft(nth(&world.soft_bodies(), index)?, impulse.into(), point.map(Vec3::from))?)
        })
    }

    /// Red, green and blue, row by row from the top. What is not given of the camera is the scene's.
    fn frame<'py>(
        &self,
        py: Python<'py>,
        size: [u32; 2],
        position: Option<[f32; 3]>,
        target: Option<[f32; 3]>,
    ) -> Outcome<Bound<'py, PyByteArray>> {
        self.array(py, |State { world, shot, .. }| {
            // What the scene leaves open is chosen from its start, as the command line does.
            let known = shot.take().map_or_else(|| self.scene.shot(&mut self.scene.build()?), Ok)?;
            let own = shot.insert(known).camera(world, 0.0)?;
            let camera = Camera {
                position: position.map_or(own.position, Vec3::from),
                target: target.map_or(own.target, Vec3::from),
                ..own
            };
            if (camera.target - camera.position).try_normalize().is_none() {
                return Err(Failure("position: it and `target` must be finite, and differ".to_owned()));
            }
            let mut renderer = take_renderer()?;
            let picture = renderer.picture(world, &camera, UVec2::from(size));
            keep_renderer(renderer);
            Ok(picture?.pixels().to_vec())
        })
    }

    fn snapshot(&self, py: Python<'_>) -> Outcome<Vec<u8>> {
        self.with(py, |state| Ok(state.world.snapshot()?.as_bytes().to_vec()))
    }

    fn restore(&self, py: Python<'_>, bytes: &[u8]) -> Outcome {
        self.with(py, |state| Ok(state.world.restore(&Snapshot::from_bytes(bytes.to_vec())?)?))
    }

    fn save(&self, py: Python<'_>, file: PathBuf) -> Outcome {
        self.with(py, |state| Ok(state.world.snapshot()?.save(file)?))
    }

    fn resume(&self, py: Python<'_>, file: PathBuf) -> Outcome {
        self.with(py, |state| Ok(state.world.restore(&Snapshot::load(file)?)?))
    }
}

fn row(position: Vec3, velocity: Vec3, last: f32) -> [f32; 7] {
    [position.x, position.y, position.z, velocity.x, velocity.y, velocity.z, last]
}
