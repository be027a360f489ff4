//! Rays, shape casts and overlaps, against rigid and soft bodies, through a shared reference.

use glam::{Quat, Vec3};

use super::{Thing, World};
use crate::base::{Growth, Result, check, limits};
use crate::geometry::Shape;
use crate::rigid::{Body, BodyId, Impact, Layers, PlacedShape};
use crate::soft::SoftSurface;

/// Three faces make a corner, and a curved wall takes a few more.
const MAX_SLIDES: usize = 6;
/// Two normals with a greater cosine than this are of one face.
const SAME_FACE: f32 = 0.9999;

/// Which soft bodies a query meets.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub enum SoftFilter<'a> {
    /// All, as they now are. On the GPU path the first such query after a step waits for their points.
    #[default]
    Current,
    /// These, as they were when they were [read](World::read_surfaces).
    Read(&'a [SoftSurface]),
    /// None.
    Ignored,
}

/// What a query can meet. What is switched off, or does not collide, it never meets.
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    /// The things that are in any of these.
    pub layers: Layers,
    /// But for these.
    pub except: &'a [Thing],
    /// And only those that this accepts, given each one's handle and `user_data`.
    pub accepts: Option<&'a (dyn Fn(Thing, u64) -> bool + Sync)>,
    /// Whether it meets sensors.
    pub sensors: bool,
    /// Which soft bodies it meets.
    pub soft: SoftFilter<'a>,
    #[doc(hidden)]
    pub _growth: Growth,
}

impl Default for Filter<'_> {
    fn default() -> Self {
        Self {
            layers: Layers::ALL,
            except: &[],
            accepts: None,
            sensors: false,
            soft: SoftFilter::Current,
            _growth: Growth,
        }
    }
}

/// Where a ray or a shape first meets a thing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct QueryHit {
    /// The thing.
    pub thing: Thing,
    /// Its `user_data`.
    pub user_data: u64,
    /// How far the ray or the shape has gone (m).
    pub distance: f32,
    /// On the thing (m).
    pub point: Vec3,
    /// Out of its surface.
    pub normal: Vec3,
}

/// How far a shape got that [slid](Query::slide) along what it met.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Slide {
    /// Where its origin ends (m).
    pub position: Vec3,
    /// What it met, in order.
    pub hits: Vec<QueryHit>,
}

/// Asks a world what is where. Any number of threads may do so at once. [`World::query`] makes one.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    world: &'a World,
    filter: Filter<'a>,
}

impl World {
    /// For rays, shape casts and overlaps that meet what `filter` lets them. While a step is begun, they see the rigid bodies as they
    /// were before it.
    pub fn query<'a>(&'a self, filter: Filter<'a>) -> Query<'a> {
        Query { world: self, filter }
    }
}

/// The nearest. Equal distances go by handle, so the order of the trees does not matter.
fn nearest(hits: impl IntoIterator<Item = QueryHit>) -> Option<QueryHit> {
    hits.into_iter().min_by(|a, b| a.distance.total_cmp(&b.distance).then(a.thing.cmp(&b.thing)))
}

fn hit(thing: Thing, user_data: u64, Impact { distance, point, normal }: Impact) -> QueryHit {
    QueryHit { thing, user_data, distance, point, normal }
}

/// The unit direction, and a reach that is finite.
fn checked(direction: Vec3, reach: f32) -> Result<(Vec3, f32)> {
    check::direction("direction", direction).and(check::range("reach", reach, 0.0..=f32::INFINITY))?;
    Ok((direction.normalize(), reach.min(4.0 * limits::MAGNITUDE)))
}

impl<'a> Query<'a> {
    fn admits(&self, thing: Thing, layers: Layers, user_data: u64) -> bool {
        let Filter { except, accepts, .. } = self.filter;
        layers.meets(self.filter.layers)
            && !except.contains(&thing)
            && accepts.is_none_or(|accepts| accepts(thing, user_data))
    }

    fn admits_body(&self, id: BodyId, body: &Body) -> bool {
        let def = &body.properties.def;
        let is_there = body.is_enabled && if def.sensor { self.filter.sensors } else { def.material.collides };
        is_there && self.admits(Thing::Body(id), def.layers, def.user_data)
    }

    fn surfaces(&self) -> Result<impl Iterator<Item = &'a SoftSurface>> {
        let all = match (self.filter.soft, self.world.surfaces.get()) {
            (SoftFilter::Ignored, _) => &[],
            (SoftFilter::Read(surfaces), _) => surfaces,
            (SoftFilter::Current, Some(surfaces)) => &surfaces[..],
            (SoftFilter::Current, None) => {
                let surfaces = self.world.systems.soft.surfaces()?;
                self.world.surfaces.get_or_init(|| surfaces)
            }
        };
        Ok(all.iter().filter(|surface| self.admits(Thing::Soft(surface.id()), surface.masks()[0], surface.user_data())))
    }

    /// The first thing that a ray meets within `reach` (m). It does not meet a convex rigid body that it starts inside.
    pub fn ray(&self, origin: Vec3, direction: Vec3, reach: f32) -> Result<Option<QueryHit>> {
        check::vector("origin", origin)?;
        let ((direction, reach), bodies) = (checked(direction, reach)?, &self.world.bodies);
        let rigid = bodies.cast(origin, direction, reach, |id, body| self.admits_body(id, body)).map(|own| {
            let impact = Impact { distance: own.distance, point: own.point, normal: own.normal };
            hit(Thing::Body(own.body), bodies.store[own.body].properties.def.user_data, impact)
        });
        let reach = rigid.map_or(reach, |rigid| rigid.distance);
        let soft = self.surfaces()?.filter_map(|own| {
            Some(hit(Thing::Soft(own.id()), own.user_data(), own.cast_ray(origin, direction, reach)?))
        });
        Ok(nearest(soft.chain(rigid)))
    }

    /// The first thing that `shape` meets as it moves from this pose, without turning, for up to `reach` (m). What it starts in it meets
    /// at once, unless it is on its way out.
    pub fn cast(
        &self,
        shape: &Shape,
        position: Vec3,
        rotation: Quat,
        direction: Vec3,
        reach: f32,
    ) -> Result<Option<QueryHit>> {
        let (direction, reach) = checked(direction, reach)?;
        self.cast_placed(&PlacedShape::new(shape, position, rotation)?, direction, reach)
    }

    fn cast_placed(&self, shape: &PlacedShape, direction: Vec3, reach: f32) -> Result<Option<QueryHit>> {
        let mut rigid = None;
        self.world.bodies.each_within(&shape.bounds().swept(direction * reach), |id, body| {
            let impact = self.admits_body(id, body).then(|| shape.cast_at(body, direction, reach)).flatten();
            rigid = nearest(
                rigid
                    .into_iter()
                    .chain(impact.map(|impact| hit(Thing::Body(id), body.properties.def.user_data, impact))),
            );
        });
        let reach = rigid.map_or(reach, |rigid| rigid.distance);
        let soft = self
            .surfaces()?
            .filter_map(|own| Some(hit(Thing::Soft(own.id()), own.user_data(), own.cast(shape, direction, reach)?)));
        Ok(nearest(soft.chain(rigid)))
    }

    /// The things that touch or overlap `shape` at this pose, in the order of their handles. A mesh counts as its surface, and a closed
    /// soft body as filled.
    pub fn overlaps(&self, shape: &Shape, position: Vec3, rotation: Quat) -> Result<Vec<Thing>> {
        let (shape, mut found) = (PlacedShape::new(shape, position, rotation)?, Vec::new());
        self.world.bodies.each_within(&shape.bounds(), |id, body| {
            found.extend((self.admits_body(id, body) && shape.overlaps(body)).then_some(Thing::Body(id)));
        });
        found.extend(self.surfaces()?.filter(|own| own.overlaps(&shape)).map(|own| Thing::Soft(own.id())));
        found.sort_unstable();
        Ok(found)
    }

    /// Moves `shape` out of the rigid bodies that it is in or too near, the deepest first, until it is `skin` from each. Gives those.
    fn back_off(&self, shape: &mut PlacedShape, skin: f32) -> Vec<QueryHit> {
        let back_off_once = || {
            let mut deepest = None;
            self.world.bodies.each_within(&shape.bounds().grown(skin), |id, body| {
                let impact = self.admits_body(id, body).then(|| shape.approach(body, 0.5 * skin)).flatten();
                deepest = nearest(
                    deepest
                        .into_iter()
                        .chain(impact.map(|impact| hit(Thing::Body(id), body.properties.def.user_data, impact))),
                );
            });
            let deepest = deepest?;
            shape.position += deepest.normal * (skin - deepest.distance);
            Some(QueryHit { distance: 0.0, ..deepest })
        };
        std::iter::from_fn(back_off_once).take(MAX_SLIDES).collect()
    }

    /// Moves `shape` from this pose by `displacement` (m) as a character walks: it stops `skin` (m) short of what it meets, and goes on
    /// along that. First it backs out of any rigid body that has come into it, such as a lift. Give the result to [`World::move_to`].
    pub fn slide(&self, shape: &Shape, position: Vec3, rotation: Quat, displacement: Vec3, skin: f32) -> Result<Slide> {
        check::vector("displacement", displacement).and(check::range("skin", skin, 0.0..=limits::MAGNITUDE))?;
        let mut shape = PlacedShape::new(shape, position, rotation)?;
        let mut hits = self.back_off(&mut shape, skin);
        // What is left of the displacement, and that along what has been met.
        let (mut wanted, mut left, mut last_normal) = (displacement, displacement, Vec3::ZERO);
        for _ in 0..MAX_SLIDES {
            let (direction, length) = left.normalize_and_length();
            if length <= 1e-4 * displacement.length() {
                break;
            }
            let Some(hit) = self.cast_placed(&shape, direction, length + skin)? else {
                shape.position += left;
                break;
            };
            let closing = -hit.normal.dot(direction);
            let free = (hit.distance - skin / closing).clamp(0.0, length);
            // A glancing move may have used up some of the skin without meeting anything.
            shape.position += direction * free + hit.normal * (skin - hit.distance * closing).max(0.0);
            wanted *= 1.0 - free / length;
            left = wanted - hit.normal * wanted.dot(hit.normal).min(0.0);
            // Between two faces it can only follow their crease.
            if left.dot(last_normal) < 0.0 && last_normal.dot(hit.normal) < SAME_FACE {
                let crease = last_normal.cross(hit.normal).normalize_or_zero();
                left = crease * wanted.dot(crease);
            }
            last_normal = hit.normal;
            hits.push(hit);
        }
        Ok(Slide { position: shape.position, hits })
    }
}
