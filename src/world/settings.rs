//! Changing a running world's own settings.

use super::{World, WorldDef};
use crate::appearance::LookDef;
use crate::base::{Editor, Result, check};
use crate::soft::Substeps;

impl World {
    /// The sky, the sun and the floor that it is drawn in.
    pub fn look(&self) -> &LookDef {
        &self.look
    }

    /// Gives it another look. That bears on nothing but its pictures.
    pub fn set_look(&mut self, look: LookDef) -> Result<()> {
        self.edit_look(look, Editor::Program)
    }

    pub(super) fn edit_look(&mut self, look: LookDef, editor: Editor) -> Result<()> {
        look.validate()?;
        self.timeline.is_overridden |= editor == Editor::Program;
        self.look = look;
        Ok(())
    }

    /// Gives it other settings. `step_rate` and `seed` cannot change, since its clocks and its births follow from them.
    ///
    /// Gravity, the air and the effects bear on everything, so they cost a pass over all things and wake every body.
    pub fn set_def(&mut self, def: WorldDef) -> Result<()> {
        self.edit_def(def, Editor::Program)
    }

    pub(super) fn edit_def(&mut self, def: WorldDef, editor: Editor) -> Result<()> {
        const FIXED: &str = "cannot be changed: make another world";
        def.validate()?;
        check::that(def.step_rate == self.def.step_rate, "step_rate", FIXED)?;
        check::that(def.seed == self.def.seed, "seed", FIXED)?;
        self.finish_step();
        self.timeline.is_overridden |= editor == Editor::Program;

        // Every field is named, so that a new one does not compile until it is dealt with.
        let WorldDef {
            gravity,
            air_density,
            effects,
            substeps,
            contact_room,
            contact: _,
            rigid_substeps,
            sleep,
            broad_phase,
            step_rate: _,
            seed: _,
            _growth,
        } = std::mem::replace(&mut self.def, def.clone());
        if (gravity, air_density, effects) != (def.gravity, def.air_density, def.effects) {
            let environment = def.environment();
            self.bodies.set_environment(environment);
            self.weigh_pins();
            self.systems.particles.set_environment(&environment);
            self.systems.soft.set_environment(&environment);
        }
        if effects.friction != def.effects.friction {
            self.bodies_change();
        }
        if rigid_substeps != def.rigid_substeps {
            self.bodies.set_substeps(def.rigid_substeps(), def.rigid_substeps == Substeps::Auto);
        }
        if (substeps, rigid_substeps, contact_room) != (def.substeps, def.rigid_substeps, def.contact_room) {
            self.systems.contacts.invalidate();
        }
        self.systems.contacts.set_strictness(def.contact);
        if sleep != def.sleep {
            self.bodies.set_sleep(def.sleep);
            self.systems.contacts.set_sleep(def.sleep);
        }
        if broad_phase != def.broad_phase {
            self.bodies.set_broad_phase(def.broad_phase);
        }
        Ok(())
    }
}
