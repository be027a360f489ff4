//! Giving a soft body another definition, at the cost of what differs.

use super::body::SoftBody;
use super::records::{Body, HAS_PASSES, MethodRecord, SMALL, SPRINGS};
use super::support::method::Action;
use super::transfer::Successor;
use super::{SoftBodies, SoftDef, SoftId, Support};
use crate::base::check::{self, Checked};
use crate::base::{Change, Editor, Error, Result};
use crate::forces::{Environment, ForceDef, ForceList, ForceListShape, Owner};
use crate::gpu::Arena;

/// What decides which other things a body can meet, and whether that is logged.
fn filter(def: &SoftDef) -> impl PartialEq + use<> {
    (def.layers, def.collides_with, def.material.collides, def.self_collides, def.report_contacts)
}

/// Every field is named, so that a new one does not compile until it has a class.
fn strengths(def: &SoftDef) -> impl PartialEq {
    let SoftDef {
        stiffness,
        bending,
        yield_strength,
        tear_strength,
        cuts,
        tethers,
        damping,
        thickness,
        support,
        loads,
        forces,
        material,
        enabled,
        pins,
        // Looks.
        name: _,
        user_data: _,
        color: _,
        finish: _,
        opacity: _,
        back_color: _,
        sheen: _,
        translucency: _,
        // Structure.
        layers: _,
        collides_with: _,
        self_collides: _,
        report_contacts: _,
        // These cannot change.
        shape: _,
        position: _,
        rotation: _,
        stretch: _,
        mass: _,
        // These are used only when it is added.
        velocity: _,
        spin: _,
        _growth,
    } = def;
    (
        (stiffness, bending, yield_strength, tear_strength),
        cuts,
        tethers,
        damping,
        thickness,
        support,
        loads,
        forces,
        material,
        enabled,
        pins,
    )
}

/// Fails if the points of a body of `old` could not go on as those of a body of `new`, which has the same shape.
fn check_same_points(old: &SoftDef, new: &SoftDef) -> Checked {
    check::kept("mass", new.mass == old.mass)?;
    check::kept(
        "pins",
        new.pins.iter().map(|pin| (&pin.part, pin.body)).eq(old.pins.iter().map(|pin| (&pin.part, pin.body))),
    )?;
    check::kept("position", (new.position, new.rotation, new.stretch) == (old.position, old.rotation, old.stretch))?;
    let same_methods = new.support.iter().map(Support::method).eq(old.support.iter().map(Support::method));
    check::kept("support", same_methods)?;
    let is_bending_new = new.bending.is_some() != old.bending.is_some();
    check::kept(if is_bending_new { "bending" } else { "support" }, new.structure() == old.structure())
}

impl SoftBodies {
    /// Gives a body another definition. Its points stay as they are.
    pub fn change(&mut self, id: SoftId, def: SoftDef, environment: &Environment, editor: Editor) -> Result<Change> {
        let body = self.bodies.get_mut(id).ok_or(Error::StaleHandle)?;
        check::kept("shape", def.shape.is_same_as(&body.def.shape))?;
        if editor == Editor::Track { def.validate_rules() } else { def.validate_values() }?;
        check_same_points(&body.def, &def)?;
        if !body.has_tables_for(&def) {
            return self.rebuild(id, def).map(|()| Change::Rebuild);
        }

        let is_refiltered = filter(&def) != filter(&body.def);
        let is_look = strengths(&def) == strengths(&body.def);
        let do_forces_fit = ForceListShape::of(&def.forces) == ForceListShape::of(&body.def.forces);
        let old_need = body.substeps_needed(environment.step_rate);
        body.set_strengths(def)?;
        let new_need = body.substeps_needed(environment.step_rate);
        let keeps_substeps =
            new_need == old_need || self.layout.as_mut().is_some_and(|layout| layout.admit_need(old_need, new_need));
        if is_refiltered || !keeps_substeps {
            self.invalidate();
            return Ok(Change::Rebuild);
        }
        if do_forces_fit {
            self.rewrite(id, environment);
        } else {
            self.invalidate();
        }
        Ok(if is_look { Change::Looks } else { Change::Strengths })
    }

    /// Makes a body's tethers and methods again, around the points that it has.
    fn rebuild(&mut self, id: SoftId, def: SoftDef) -> Result<()> {
        let old = &self.bodies[id];
        let mut body = SoftBody { inelastic: old.inelastic.and(&def), def, is_asleep: false, ..old.clone() };
        body.equip(self.bodies.get(self.latest))?;
        check::kept(
            "support",
            body.def.support.iter().map(Support::part_count).eq(old.def.support.iter().map(Support::part_count))
                || (old.topology.torn.is_none() && body.pose_frames().count() == old.pose_count),
        )?;
        if body.has_material_state() || old.has_material_state() {
            let spring_sources = (0..body.topology.springs.len() as u32).map(Some).collect();
            let gpu = self.frames.writer().or(self.points.writer());
            self.succeed(vec![Successor { id, body, spring_sources, placing: None }], gpu.as_ref())?;
        } else {
            self.bodies[id] = body;
            self.invalidate();
        }
        self.latest = id;
        Ok(())
    }

    /// Writes a body's record, its forces and its methods' strengths over the old ones, if the tables are made.
    fn rewrite(&mut self, id: SoftId, environment: &Environment) {
        let Some(layout) = &self.layout else { return };
        let (body, addresses) = (&self.bodies[id], &layout.addresses[id]);
        let old: Body = *Arena::get(self.tables.table(), addresses.record);
        let new = body.record(environment, environment.dt() / layout.substeps as f32, old.forces);
        // These flags decide which dispatches have a job for it.
        if (new.flags ^ old.flags) & (SPRINGS | SMALL | HAS_PASSES) != 0 {
            return self.invalidate();
        }
        let Body { tethers, topology, scratch, .. } = old;
        self.tables.update(addresses.record, &[Body { tethers, topology, scratch, ..new }]);
        ForceList::own(old.forces).rewrite(
            &mut self.tables,
            &body.def.forces,
            Owner::At(body.def.position),
            environment,
        );

        let with_passes = body.methods.iter().filter(|method| matches!(method.action, Action::Passes(..)));
        for (method, &address) in with_passes.zip(&addresses.methods) {
            let old: MethodRecord = *Arena::get(self.tables.table(), address);
            self.tables
                .update(address, &[MethodRecord { params: method.params, more_params: method.more_params, ..old }]);
            if method.data_holds_forces {
                self.tables.update(old.data, &method.data);
            }
        }
    }

    /// Writes a body's record and its tethers over the old ones, after its pins have been switched.
    pub fn rewrite_pins(&mut self, id: SoftId, environment: &Environment) {
        if let Some(layout) = &self.layout {
            self.tables.update(layout.addresses[id].tethers, &self.bodies[id].tethers.records);
        }
        self.rewrite(id, environment);
    }

    /// Has a body take from now on at least the automatic substeps that it would with the strengths of `def`.
    pub fn reserve_substeps(&mut self, id: SoftId, def: SoftDef) {
        let body = &mut self.bodies[id];
        let own = body.def.clone();
        if !body.has_tables_for(&def) || body.set_strengths(def).is_err() {
            return;
        }
        let rate = body.substep_rate();
        if body.set_strengths(own).is_ok() && rate > body.reserved_rate {
            body.reserved_rate = rate;
            self.invalidate();
        }
    }

    /// Rewrites every body's records for another gravity, air or set of effects.
    pub fn set_environment(&mut self, environment: &Environment) {
        self.tables.upload_whole();
        for id in Vec::from_iter(self.bodies.keys()) {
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
