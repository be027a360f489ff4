//! The records and constants that the contact kernels of both paths share.

use glam::{Quat, Vec2, Vec3, Vec4};

use crate::gpu::Address;
use crate::gpu::shared::{shared, shared_enum};

shared_enum! {
    /// What a contact body is, and so what its contact points are.
    pub struct BodyKind {
        /// A soft body whose contact points are its nodes.
        const SOFT = 0;
        /// A soft body of cells. Its contact points are surface vertices, each embedded in a cell of eight nodes.
        const SOLID = 1;
        /// An emitter whose particles push or pile up. Its contact points are those grains.
        const GRAINS = 2;
        /// A rigid body. Its contact points are its probes.
        const RIGID = 3;
    }
}

shared_enum! {
    /// Whether a contact pushes in this substep.
    pub struct ContactState {
        /// The gap will not close within the substep.
        const INACTIVE = 0;
        const ACTIVE = 1;
        /// Active, and inactive in the substep before. Only such a contact can bounce.
        const NEW = 2;
    }
}

/// The sum of the bits that are set.
#[inline(always)]
pub fn flags(each: &[(u32, bool)]) -> u32 {
    each.iter().map(|&(flag, is_set)| flag * u32::from(is_set)).sum()
}

// The bits of `ContactBody::flags`.
pub const COLLIDES: u32 = 1;
/// It moves the soft and rigid bodies that it touches.
pub const PUSHES: u32 = 2;
pub const SELF_COLLIDES: u32 = 4;
/// It encloses a volume, so its triangles collide only on their outer side.
pub const CLOSED: u32 = 8;
/// Its grains' impacts are logged.
pub const REPORTS: u32 = 16;
/// An impact kills its grains.
pub const DIES: u32 = 32;
/// It takes part in the contact substeps even if no contact is found at the step's start.
pub const ALWAYS_IN_CONTACT: u32 = 64;
/// It is under strict contact, so every edge of it looks for contacts, and not only its features.
pub const STRICT: u32 = 128;
/// Its vertices may be inside another soft body that is closed.
pub const MAY_BE_BURIED: u32 = 256;
/// It does not move, and its contacts are kept as they are. What is awake cannot push it.
pub const ASLEEP: u32 = 512;
/// It is among the few soft bodies that may touch in this step. See `BufferOffsets::only_near`.
pub const NEAR: u32 = 1024;
/// Its grains are a liquid.
pub const LIQUID: u32 = 2048;

/// Set in the index of a solid's contact point if it means a node, and not an embedded vertex. Pins hold nodes.
pub const NODE: u32 = 1 << 31;
/// Set in the `piece` of a vertex that is inside a closed body. The rest is the triangle that it is to leave by.
pub const BURIED: u32 = 1 << 31;
/// Set beside that if the vertex's own body is closed too, and its way out is longer than `NEIGHBOURHOOD` times their thicknesses.
/// It stays set until the vertex is out. The two bodies meanwhile have no other contacts, which would knit their surfaces together
/// where they cross.
pub const TANGLED: u32 = 1 << 30;
/// The proxy number of a rigid body that has no proxy in this step. Proxy 0 stands for all that is static.
pub const NO_PROXY: u32 = u32::MAX;

/// The search for contacts allows for this much acceleration before the next search (m/s²).
pub const MARGIN_ACCELERATION: f32 = 30.0;
/// It also allows for a change of velocity by this share of the speed.
pub const MARGIN_SPEED_SHARE: f32 = 0.25;
/// In self-collision, a vertex ignores the triangles that lie within this many thicknesses of it at rest.
pub const NEIGHBOURHOOD: f32 = 3.0;
/// The overlap that a contact is found with is removed at this speed (m/s), so that what starts overlapping does not burst.
pub const INITIAL_OVERLAP_SPEED: f32 = 0.3;
/// Any other overlap is removed at up to this speed (m/s).
pub const MAX_SEPARATION_SPEED: f32 = 50.0;
/// A node's mass is split by at least this weight. A contact that hardly bears on it, beside a pin, would otherwise fling it.
pub const MIN_WEIGHT: f32 = 0.3;
/// A node that is pressed onto its support acts as if it were up to this many times as heavy.
pub const SUPPORT_GAIN: f32 = 256.0;
/// That is less where the node would be given more than this (m/s), which the device's fixed-point sums must hold.
pub const MAX_SUPPORTED_PUSH: f32 = 400.0;
/// A contact presses a node onto its support if the cosine between them is more than this.
pub const PRESSING: f32 = 0.5;
/// A point may only graze an edge if it moves sideways by more than this share of its distance in a substep.
pub const GRAZING: f32 = 0.05;
/// A plane can stand for an obstacle if the point starts at least this share of the two thicknesses in front of it.
pub const CLEARANCE: f32 = 0.75;
/// A vertex checks whether it is inside a closed body once in this many steps, and in every step while it is.
pub const BURIAL_INTERVAL: u32 = 8;
/// It tries up to this many of that body's triangles as its way out.
pub const EXIT_SAMPLES: u32 = 256;
/// If it must leave in one direction, a way out counts as shorter by this share of how far it goes in that.
pub const EXIT_ALIGNMENT: f32 = 0.9;
/// A grain's contact counts once in the splitting of masses for each of these (m/s) that it closes at, up to `MAX_URGENCY` times.
/// Else the grains that already ride on a cloth would leave a fast one too small a share of the cloth's mass to stop it.
pub const URGENT_SPEED: f32 = 2.0;
pub const MAX_URGENCY: f32 = 64.0;
/// The Baumgarte factor of a pin: it closes at most this share of its gap in a substep.
pub const PIN_BIAS: f32 = 0.05;
/// A pin on a dynamic body closes only this share of its gap in a whole step, beyond what its load stretches it by. The body
/// starts each step a little way from where its proxy ended the last, and pulling the points there at once would add energy.
pub const PIN_DYNAMIC_BIAS: f32 = 0.1;
/// The share of its last impulse that a pin is warm-started with. The rest is solved afresh, which damps it.
pub const PIN_WARM_START: f32 = 0.94;
/// A length (m) beyond any real gap or overlap.
pub const FAR: f32 = 1e20;

shared! {
    /// A soft body, an emitter of grains or a rigid body, as the contact kernels see it. Others refer to it by its address.
    pub struct ContactBody {
        pub kind: BodyKind,
        pub flags: u32,
        /// The index of its first node or grain. For a rigid body, its index in the list of proxy numbers.
        pub first: u32,
        /// The point accumulator of its first node, grain or probe.
        pub first_accumulator: u32,
        /// A soft body's first frame, which holds its origin.
        pub frame: u32,
        /// A soft body's vertices at rest. For a rigid body, its probes, from its centre of mass and in its axes; and then
        /// for each probe and edge, the direction out of its box.
        pub vertices: Address,
        /// A soft body's triangles. For a rigid mesh, its tree in the collider table.
        pub triangles: Address,
        /// What the hit log calls it.
        pub name: u32,
        /// As `Collider::extent`.
        pub extent: Vec3,
        /// A soft body's thickness, or a collider's rounding (m).
        pub radius: f32,
        /// The origin of a rigid body's shape, from its centre of mass (m).
        pub origin: Vec3,
        /// As `Collider::kind`.
        pub shape: u32,
        /// The square root of its friction coefficient, so that a pair's is a product.
        pub sqrt_friction: f32,
        pub restitution: f32,
        pub layers: u32,
        pub collides_with: u32,
        /// The list of the rigid contact bodies that a soft body is pinned to.
        pub holders: Address,
        pub holder_count: u32,
        /// The accumulator that heads its first contact point's list of contacts. A soft body's is not `first_accumulator`.
        pub first_list: u32,
        /// Where a soft body's moving vertices are, from `BufferOffsets::soft_meshes`.
        pub mesh: u32,
        /// Its contact points from this index on are its edges.
        pub vertex_count: u32,
        /// For each edge, its two vertices and the third corner of its triangle.
        pub edges: Address,
        /// Of a soft body.
        pub triangle_count: u32,
        /// A bit for each vertex that passes through the `holders`.
        pub exempt: Address,
        /// The number of its nodes or grains.
        pub node_count: u32,
        /// What the log of impulses calls it; 0 for grains that do not push.
        pub log_name: u32,
        pub more_spare: Vec2,
    }
}

impl ContactBody {
    #[inline(always)]
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    /// Whether their layers let the two collide.
    #[inline(always)]
    pub fn meets(&self, other: &Self) -> bool {
        self.layers & other.collides_with != 0 && other.layers & self.collides_with != 0
    }

    #[inline(always)]
    pub fn is_edge(&self, point: u32) -> bool {
        self.kind != BodyKind::GRAINS && point >= self.vertex_count
    }

    #[inline(always)]
    pub fn is_soft(&self) -> bool {
        matches!(self.kind, BodyKind::SOFT | BodyKind::SOLID)
    }
}

shared! {
    /// The work of one workgroup or task: up to 256 contact points or triangles of one contact body.
    pub struct Job {
        pub body: Address,
        pub first: u32,
        pub count: u32,
        /// For triangles, where the first is, from `BufferOffsets::soft_meshes`. For grains, the index of their swept bounds.
        pub place: u32,
    }
}

shared! {
    /// Holds a soft body's node to a point of a moving rigid body.
    pub struct Pin {
        pub body: Address,
        pub node: u32,
        pub holder: Address,
        /// An accumulator of its own, after those of all points. It holds the pin's impulse in the previous substep (N·s).
        pub accumulator: u32,
        /// From the holder's centre of mass, in its axes (m).
        pub arm: Vec3,
        /// 0 while it is switched off.
        pub holds: u32,
        /// Where the node's tether is anchored in the world, and in `w` its length (m).
        pub tether: Vec4,
    }
}

shared! {
    /// A contact point of one body, and a triangle, an edge or a shape of another that it may touch. Between steps, a pair of
    /// neighbouring grains is one too.
    #[repr(align(64))]
    pub struct Contact {
        pub body: Address,
        /// The index of the contact point within `body`.
        pub point: u32,
        pub other: Address,
        /// The index of a grain or a soft triangle within `other`; a rigid mesh's triangle, from its tree's start; or else 0.
        /// If the contact point is an edge, it is 3 times a soft triangle's index, plus the corner that a side of it starts from.
        pub piece: u32,
        /// In the previous substep (N·s). It is the warm start.
        pub friction_impulse: Vec3,
        /// What is left of the overlap that the contact was found with (m).
        pub allowed_overlap: f32,
        /// Toward the point. It is zero until the contact is first measured, and then records which side the point is on.
        pub normal: Vec3,
        /// The distance between the surfaces, plus `allowed_overlap` (m).
        pub gap: f32,
        /// The barycentric weights of a triangle's second and third corners; or how far along each of two edges it is.
        pub weights: Vec2,
        /// On the device, the next in its point's list of contacts, or 0.
        pub next: Address,
        pub state: ContactState,
    }
}

/// Whether the contacts of `own`'s points with `other` are kept as they are, because of sleep.
#[inline(always)]
pub fn is_dormant(own: &ContactBody, other: &ContactBody) -> bool {
    own.has(ASLEEP) || (own.kind == BodyKind::RIGID && other.has(ASLEEP))
}

/// Whether a contact must remember which side its point is on. Under strict contact nothing is pressed through, and a side that
/// was remembered wrongly would push against what prevents that for ever.
#[inline(always)]
pub fn remembers_side(own: &ContactBody, other: &ContactBody) -> bool {
    own.kind == BodyKind::GRAINS || !(own.has(STRICT) || other.has(STRICT))
}

impl Contact {
    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.state != ContactState::INACTIVE
    }
}

shared! {
    /// A rigid body's stand-in for one step. The points push this, and the body itself is given their impulses afterwards.
    /// Each `Vec4` has 0 in `w`, unless it says otherwise.
    pub struct Proxy {
        pub center: Vec3,
        pub inverse_mass: f32,
        pub rotation: Quat,
        pub velocity: Vec3,
        /// The radius of the ball about `center` that holds its shape (m).
        pub bounding_radius: f32,
        pub acceleration: Vec3,
        /// The torque that resists its rolling on points, over the force between them (m).
        pub rolling_arm: f32,
        pub spin: Vec4,
        /// The columns of its inverse inertia, in the world's axes.
        pub inertia_x: Vec4,
        pub inertia_y: Vec4,
        pub inertia_z: Vec4,
        /// What contacts with points added to its velocity and spin in the previous substep.
        pub contact_velocity: Vec4,
        pub contact_spin: Vec4,
        /// What its constraint rows added, which is their warm start.
        pub constraint_velocity: Vec4,
        pub constraint_spin: Vec4,
        /// Its displacement (m) and its rotation vector (rad) since the step began.
        pub moved: Vec4,
        pub turned: Vec4,
        pub angular_acceleration: Vec4,
        /// The points' impulse in this substep (N·s), with in `w` the work that it does (J).
        pub impulse: Vec4,
        pub angular_impulse: Vec4,
        /// The change of its velocity and spin that its joints have yet to react to.
        pub pending_velocity: Vec3,
        pub first_reaction: u32,
        pub pending_spin: Vec3,
        pub reaction_count: u32,
    }
}

impl Proxy {
    /// The spin that an angular impulse gives.
    #[inline]
    pub fn apply_inverse_inertia(&self, angular: Vec3) -> Vec4 {
        self.inertia_x * angular.x + self.inertia_y * angular.y + self.inertia_z * angular.z
    }

    /// The velocity and the spin that it moved with in the previous substep of `h` seconds, until contacts act in this one.
    pub fn last_motion(&self, h: f32) -> (Vec3, Vec4) {
        (
            self.velocity - self.acceleration * h - self.constraint_velocity.truncate(),
            self.spin - self.angular_acceleration * h - self.constraint_spin,
        )
    }

    /// Half the work of its impulse over a move at `velocity` and `spin` (J). The moves before and after it take half each.
    pub fn half_work(&self, velocity: Vec3, spin: Vec4) -> f32 {
        0.5 * (self.impulse.truncate().dot(velocity) + self.angular_impulse.truncate().dot(spin.truncate()))
    }

    /// The angular impulse that resists its spin while points press on it with `impulse`. It never reverses the spin.
    pub fn resist_rolling(&self, impulse: Vec3) -> Vec3 {
        let (axis, rate) = self.spin.truncate().normalize_and_length();
        let stopping = rate / (axis.dot(self.apply_inverse_inertia(axis).truncate()) + 1e-30);
        -axis * (self.rolling_arm * impulse.length()).min(stopping)
    }

    /// Its velocity and spin, without what its joints have yet to react to.
    pub fn projected_motion(&self) -> (Vec3, Vec4) {
        let share = f32::from(self.reaction_count > 0);
        (self.velocity - self.pending_velocity * share, self.spin - self.pending_spin.extend(0.0) * share)
    }

    /// Applies an impulse and an angular impulse of one of its constraint rows.
    pub fn apply_constraint_impulse(&mut self, linear: Vec3, angular: Vec3) {
        let velocity = linear * self.inverse_mass;
        let spin = self.apply_inverse_inertia(angular);
        self.velocity += velocity;
        self.spin += spin;
        self.constraint_velocity += velocity.extend(0.0);
        self.constraint_spin += spin;
        self.pending_velocity += velocity;
        self.pending_spin += spin.truncate();
    }
}

shared! {
    /// What joints add to one proxy's velocity and spin, when something changes those of a proxy of the same mechanism. It
    /// is a 6 × 6 matrix by columns: `velocity_*` and `spin_*` answer a change of velocity, and `*_about_*` a change of spin.
    pub struct Reaction {
        pub velocity_x: Vec3,
        /// The proxy that is changed.
        pub source: u32,
        pub velocity_y: Vec4,
        pub velocity_z: Vec4,
        pub spin_x: Vec4,
        pub spin_y: Vec4,
        pub spin_z: Vec4,
        pub velocity_about_x: Vec4,
        pub velocity_about_y: Vec4,
        pub velocity_about_z: Vec4,
        pub spin_about_x: Vec4,
        pub spin_about_y: Vec4,
        pub spin_about_z: Vec4,
    }
}

impl Reaction {
    /// The velocity and spin that it adds, for a change of its source's.
    #[inline]
    pub fn to(&self, [along, about]: [Vec3; 2]) -> [Vec4; 2] {
        let times = |[x, y, z]: [Vec4; 3], by: Vec3| x * by.x + y * by.y + z * by.z;
        [
            times([self.velocity_x.extend(0.0), self.velocity_y, self.velocity_z], along)
                + times([self.velocity_about_x, self.velocity_about_y, self.velocity_about_z], about),
            times([self.spin_x, self.spin_y, self.spin_z], along)
                + times([self.spin_about_x, self.spin_about_y, self.spin_about_z], about),
        ]
    }
}

shared! {
    /// One direction in which a rigid contact or a joint holds two proxies. Its Jacobian is
    /// [−`linear`, −`first_angular`, `linear`, `second_angular`].
    pub struct ConstraintRow {
        pub linear: Vec3,
        /// The effective mass along it.
        pub mass: f32,
        pub first_angular: Vec3,
        /// How far it can close before it holds, at the step's start.
        pub gap: f32,
        pub second_angular: Vec3,
        /// In the previous substep.
        pub impulse: f32,
        /// The limits of `impulse`.
        pub lower: f32,
        pub upper: f32,
        /// Widens both limits by this times the impulses of the constraint's earlier rows that only push.
        pub friction: f32,
        /// The speed that it aims for.
        pub speed: f32,
    }
}

shared! {
    /// Proxies that have no constraint or reaction with any others, but for the one that stands for all that is static.
    pub struct ProxyGroup {
        /// The list of their numbers.
        pub members: Address,
        pub member_count: u32,
        /// For each colour, the address and the number of its constraints.
        pub colors: Address,
        pub color_count: u32,
    }
}

shared! {
    /// The constraint rows between two proxies: one manifold, or one joint.
    pub struct ProxyConstraint {
        pub first: u32,
        pub second: u32,
        pub first_row: u32,
        pub row_count: u32,
    }
}
