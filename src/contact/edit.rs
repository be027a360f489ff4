//! Following an edit of one thing's strengths or switches, without making the tables again.

use super::layout::contact_body;
use super::liquid::Substance;
use super::records::{ASLEEP, ContactBody, LIQUID, Pin};
use super::{Contacts, Owner, Things};
use crate::forces::Environment;
use crate::gpu::{Arena, quads};
use crate::soft::{SoftBody, SoftId};

impl Contacts {
    /// Writes a thing's friction, restitution, thickness and layers into its contact body, if it has one. Its contacts stay.
    pub fn rewrite_material(&mut self, owner: Owner, things: &Things<'_>, environment: &Environment) {
        let Some(address) = self.layout.address_of(owner).filter(|_| !self.is_stale) else { return };
        let old = *contact_body(self.tables.table(), address);
        let (material, radius, [layers, collides_with]) = match owner {
            Owner::Soft(id) => {
                let body = &things.soft.bodies[id];
                (&body.def.material, body.thickness(), body.layer_masks())
            }
            Owner::Emitter(id) => {
                (&things.particles.emitters[id].def.material, old.radius, [old.layers, old.collides_with])
            }
            Owner::Rigid(id) => {
                let body = &things.bodies.store[id];
                (&body.properties.def.material, old.radius, body.layer_masks())
            }
        };
        let sqrt_friction = if old.has(LIQUID) { 0.0 } else { environment.sqrt_friction(material) };
        let (restitution, liquids) = (material.restitution, self.layout.needs.liquids);
        if let (Owner::Emitter(id), true) = (owner, liquids.any()) {
            let substance = Substance::new(&things.particles.emitters[id].def, liquids, environment);
            self.tables.update(address + quads::<ContactBody>(), &[substance]);
        }
        self.tables
            .update(address, &[ContactBody { sqrt_friction, restitution, radius, layers, collides_with, ..old }]);
    }

    /// Has the kernels leave a soft body that has been switched off, or take up one that has been switched on.
    pub fn switch(&mut self, id: SoftId, is_enabled: bool) {
        let Some(address) = self.layout.address_of(Owner::Soft(id)).filter(|_| !self.is_stale) else { return };
        let old = *contact_body(self.tables.table(), address);
        self.tables
            .update(address, &[ContactBody { flags: old.flags & !ASLEEP | (ASLEEP * u32::from(!is_enabled)), ..old }]);
        self.cpu.has_sleep_changed = true;
    }

    /// Writes which of a soft body's pins hold, and where.
    pub fn rewrite_pins(&mut self, id: SoftId, body: &SoftBody) {
        let Some(address) = self.layout.address_of(Owner::Soft(id)).filter(|_| !self.is_stale) else { return };
        let offsets = &self.layout.offsets;
        let all = Arena::slice::<Pin>(self.tables.table(), offsets.pins, offsets.pin_count);
        let first = all.partition_point(|pin| pin.body < address);
        let attachments = body.attachments.iter().filter(|own| self.layout.rigid_addresses.contains_key(own.body));
        let pins = all[first..].iter().zip(attachments).map(|(pin, own)| Pin {
            arm: own.arm,
            holds: body.pins.holds(own).into(),
            tether: body.tether(own.slot),
            ..*pin
        });
        let pins = Vec::from_iter(pins);
        self.tables.update(offsets.pins + first as u32 * quads::<Pin>(), &pins);
        if !pins.is_empty() {
            let mut exempt = Arena::default();
            exempt.extend(&body.exempt_vertices());
            self.tables.update(contact_body(self.tables.table(), address).exempt, &exempt.0);
        }
    }
}
