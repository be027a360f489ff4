//! What is wrong with the paint of a world's meshes.

use rustc_hash::FxHashSet;

use super::World;

impl World {
    /// Each fault is told once, of the first thing that has the mesh.
    pub(super) fn paint_warnings(&self) -> Vec<String> {
        let bodies =
            self.bodies().map(|(_, def)| (&def.name, Some(def.draw.as_ref().unwrap_or(&def.shape)), &def.finish));
        let soft =
            self.systems.soft.bodies.values().map(|body| (&body.def.name, Some(&body.def.shape), &body.def.finish));
        let emitters =
            self.systems.particles.emitters.values().map(|own| (&own.def.name, own.def.draw.as_ref(), &own.def.finish));
        let painted = bodies.chain(soft).chain(emitters).filter(|(.., finish)| finish.texture.is_none());
        let faults =
            painted.filter_map(|(name, shape, _)| Some(shape?.paint()?.faults().map(move |fault| (name, fault))));
        let mut told = FxHashSet::default();
        let new = faults.flatten().filter(|(_, fault)| told.insert(*fault));
        new.map(|(name, fault)| format!("`{name}` is drawn without some of its model's colours: {fault}")).collect()
    }
}
