//! Giving an emitter another definition, at the cost of what differs.

use super::family::Family;
use super::records::{self, Emitter, FAMILY_OFFSET, LOOK_OFFSET, Look, RELATIVE, SPAWNER_OFFSET, Spawner};
use super::{Clock, EmitterDef, EmitterId, Particles, Source};
use crate::base::{Change, Editor, Error, Result, check};
use crate::forces::{Environment, ForceDef, ForceList, ForceListShape, Owner};
use crate::geometry::Shape;
use crate::gpu::Arena;

/// What decides which things its particles can meet, the cells that they are sorted into, and their substeps.
fn structure(def: &EmitterDef) -> impl PartialEq + use<> {
    let filter = (def.layers, def.collides_with, def.material.collides, def.pushes, def.self_collides);
    let watched = def.is_granular().then_some((def.report_hits, def.dies_on_hit));
    let piling_size = def.self_collides.then_some((def.radius, def.size_variance));
    let liquid = def.liquid.map(|liquid| (def.radius, liquid.density));
    (filter, watched, piling_size, liquid)
}

/// Every field is named, so that a new one does not compile until it has a class.
fn strengths(def: &EmitterDef) -> impl PartialEq {
    let EmitterDef {
        position,
        rotation,
        velocity,
        cone,
        spawn_delay,
        spawn_variance,
        lifetime,
        looping,
        on_demand,
        enabled,
        reset_after,
        destroy_after,
        mass,
        radius,
        speed_variance,
        size_variance,
        lifetime_variance,
        forces,
        material,
        report_hits,
        dies_on_hit,
        liquid,
        parent,
        // Compared apart, since `==` would read the whole of a mesh.
        source: _,
        // Looks.
        name: _,
        user_data: _,
        color: _,
        end_color: _,
        end_size: _,
        full_speed: _,
        streak: _,
        opacity: _,
        glow: _,
        draw: _,
        colors: _,
        sizes: _,
        opacities: _,
        finish: _,
        frames: _,
        frame_rate: _,
        twirl: _,
        light: _,
        // Structure.
        layers: _,
        collides_with: _,
        pushes: _,
        self_collides: _,
        // These cannot change.
        count: _,
        fill: _,
        body: _,
        trail: _,
        _growth,
    } = def;
    let births = (position, rotation, velocity, cone, speed_variance, size_variance, lifetime_variance);
    let schedule = (spawn_delay, spawn_variance, lifetime, looping, on_demand, enabled, reset_after, destroy_after);
    let flow = liquid.map(|liquid| (liquid.viscosity, liquid.cohesion));
    (births, schedule, mass, radius, forces, material, report_hits, dies_on_hit, flow, parent)
}

fn ramp_values(def: &EmitterDef) -> usize {
    def.colors.len() + def.sizes.len() + def.opacities.len()
}

fn is_same_source(old: &Source, new: &Source) -> bool {
    match (old, new) {
        (Source::Inside(old), Source::Inside(new)) => old.is_same_as(new),
        _ => old == new,
    }
}

impl EmitterDef {
    /// The class of the edit from this definition to `new`.
    pub(crate) fn change_to(&self, new: &Self) -> Change {
        if structure(self) != structure(new) {
            Change::Rebuild
        } else if strengths(self) != strengths(new) || !is_same_source(&self.source, &new.source) {
            Change::Strengths
        } else {
            Change::Looks
        }
    }
}

impl Particles {
    /// Gives an emitter another definition. Its particles stay.
    pub fn change(
        &mut self,
        id: EmitterId,
        mut def: EmitterDef,
        environment: &Environment,
        editor: Editor,
    ) -> Result<()> {
        self.emitters.get(id).ok_or(Error::StaleHandle)?;
        self.check_family(id, &def)?;
        let state = &mut self.emitters[id];
        let has_same_source = is_same_source(&state.def.source, &def.source);
        match has_same_source && Shape::are_same(def.draw.as_ref(), state.def.draw.as_ref()) {
            true if editor == Editor::Track => def.validate_rules()?,
            true => def.validate_values()?,
            false => def.validate()?,
        }
        check::kept("fill", def.fill == state.def.fill)?;
        if def.fill {
            check::kept("shape", has_same_source).and(check::kept("radius", def.radius == state.def.radius))?;
            def.count = state.def.count;
        }
        check::kept("count", def.count == state.def.count)?;
        check::kept("body", def.body == state.def.body)?;
        check::kept("trail", def.trail == state.def.trail)?;
        let grains = Self::check_grains(self.grains - state.def.grain_count() + def.grain_count())?;
        let mut fits = def.is_granular() == state.def.is_granular()
            && ramp_values(&def) == ramp_values(&state.def)
            && ForceListShape::of(&def.forces) == ForceListShape::of(&state.def.forces);
        if !has_same_source {
            let cells = records::source_cells(&def.source)?;
            fits &= cells == state.cells;
            state.cells = cells;
        }
        let keeps_time = def.keeps_time_with(&state.def);
        if !keeps_time && editor == Editor::Program {
            state.clock = Clock::new(&def, state.clock.born);
            state.schedule = (def.spawn_delay, def.looping);
            self.births_pending = true;
        } else if !(keeps_time && def.enabled) {
            state.clock.start_pacing(&state.def, environment.step_rate);
        }
        state.def = def;
        self.grains = grains;
        if fits {
            self.rewrite(id, environment);
        } else {
            self.invalidate();
        }
        Ok(())
    }

    /// Writes an emitter's records and its forces over the old ones, if the tables hold them.
    fn rewrite(&mut self, id: EmitterId, environment: &Environment) {
        let Some(&address) = self.layout.as_ref().and_then(|layout| layout.addresses.get(id)) else { return };
        let (state, tables) = (&self.emitters[id], &mut self.tables);
        let def = &state.def;
        let Emitter { forces, births, first_grain, name, flags, .. } = *Arena::get(tables.table(), address);
        let Spawner { cells, cell_count, .. } = *Arena::get(tables.table(), address + SPAWNER_OFFSET);
        let record = Emitter::new(def, environment, forces, births);
        tables.update(address, &[Emitter { first_grain, name, flags: record.flags | flags & RELATIVE, ..record }]);
        tables.update(address + SPAWNER_OFFSET, &[Spawner::new(def, state.key, cells, cell_count)]);
        let Look { ramps, .. } = *Arena::get(tables.table(), address + LOOK_OFFSET);
        tables.update(address + LOOK_OFFSET, &[Look::new(def, ramps, &state.trail)]);
        tables.update(ramps, &Look::ramps(def));
        if def.parent.is_some() {
            let family: Family = *Arena::get(tables.table(), address + FAMILY_OFFSET);
            tables.update(address + FAMILY_OFFSET, &[family.with(def)]);
        }
        ForceList::own(forces).rewrite(tables, &def.forces, Owner::At(def.position), environment);
    }

    /// Rewrites every emitter's records for another gravity, air or set of effects.
    pub fn set_environment(&mut self, environment: &Environment) {
        self.tables.upload_whole();
        for id in Vec::from_iter(self.emitters.keys()) {
            self.rewrite(id, environment);
        }
    }

    /// Writes the world's forces over the old ones, which must have had the same [`ForceListShape`].
    pub fn rewrite_world_forces<'a>(
        &mut self,
        defs: impl IntoIterator<Item = &'a ForceDef>,
        environment: &Environment,
    ) {
        if let Some(layout) = &self.layout {
            layout.world_forces.rewrite(&mut self.tables, defs, Owner::World, environment);
        }
    }
}
