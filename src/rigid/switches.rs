//! Switching bodies and joints off and on. A joint that is off is not in its bodies' lists, so the step never meets it.

use super::{Bodies, BodyId, JointId};

impl Bodies {
    /// Has a body follow its definition's `enabled`.
    pub(super) fn switch_body(&mut self, id: BodyId) {
        let body = &mut self.store[id];
        body.is_enabled = body.properties.def.enabled;
        self.pair_again(id);
        self.joints_of(id).into_iter().for_each(|joint| self.switch_joint(joint));
    }

    /// A body's joints, those that are off too.
    pub(super) fn joints_of(&self, id: BodyId) -> Vec<JointId> {
        if !self.has_switched_joints {
            return self.store[id].joints.clone();
        }
        self.joints.iter().filter(|(_, joint)| joint.ids().contains(&Some(id))).map(|(id, _)| id).collect()
    }

    /// Has a joint hold if it and its bodies are enabled, and else let go.
    pub(super) fn switch_joint(&mut self, id: JointId) {
        let joint = &mut self.joints[id];
        let ids = joint.ids();
        let holds = joint.def.enabled && ids.into_iter().flatten().all(|body| self.store[body].is_enabled);
        if holds == joint.holds {
            return;
        }
        joint.first_frames.get_or_insert(joint.frames);
        joint.impulses = Default::default();
        joint.overload = Default::default();
        if holds && !joint.is_spring() {
            joint.take_hold(&self.store);
        }
        self.set_holds(id, holds);
        ids.into_iter().flatten().for_each(|body| self.wake_edited(body));
        if let [Some(b), Some(a)] = ids
            && holds
            && self.joints[id].disables_collision_with(a)
        {
            self.drop_pair(a, b);
        }
    }

    pub(super) fn set_holds(&mut self, id: JointId, holds: bool) {
        if std::mem::replace(&mut self.joints[id].holds, holds) == holds {
            return;
        }
        self.has_switched_joints = true;
        for body in self.joints[id].ids().into_iter().flatten() {
            let list = &mut self.store[body].joints;
            match holds {
                true => list.insert(list.partition_point(|&other| other < id), id),
                false => list.retain(|&other| other != id),
            }
        }
    }
}
