//! The ways to keep a soft body from collapsing, and their settings. A setting that is `None` takes a default that
//! holds the body up whatever its size, mass and number of points.
//!
//! A method is a file here, with its settings and its CPU kernel; a shader in `shaders/soft/support/`; and a line below.

mod cells;
pub(super) mod explicit;
pub(crate) mod method;
mod neo_hookean;
pub(super) mod sparse;
pub(super) mod springs;

use std::sync::LazyLock;

use method::{BodyInfo, Kernel, MethodInstance};
use serde::{Deserialize, Serialize};

pub(crate) use neo_hookean::DEFAULT_RESOLUTION;

use crate::base::Invalid;
use crate::base::setting::{Kind, Setting, Table, field};

/// An item of a soft body's `support`. The method `none` is `None`.
pub(crate) static SUPPORT: LazyLock<Table<Option<Support>>> = LazyLock::new(|| {
    let none = Kind::new(None, "the shape's own springs only", []);
    Table::<Option<Support>>::new("support", None, []).kinds(
        "method",
        |support| support.as_ref().map_or("none", Support::method),
        [none].into_iter().chain(Support::kinds()),
    )
});

trait Method: Default {
    const NAME: &str;
    /// Its line in the manual.
    const DOC: &str;
    const NEEDS_CLOSED_SURFACE: bool = false;
    /// Whether it needs to know which springs the body has.
    const ADDS_SPRINGS: bool = false;
    /// None if the kernels that every body runs do its work.
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests find every shader by it"))]
    const KERNELS: &[&Kernel];

    /// The first is its strength.
    fn settings() -> Vec<Setting<Self>>;

    /// The cells along the longest side of the lattice that takes the place of the shape's own points, if any does.
    fn lattice(&self) -> Option<u32> {
        None
    }

    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid>;

    /// The parts that it cuts the body into, if a setting says. Its tables serve only for the same number.
    fn part_count(&self) -> Option<u32> {
        None
    }

    /// Gives these strengths to an instance that it made with others. A method whose tables are dear to make keeps
    /// them, and so must one that adds springs, since `info` lists none.
    fn set_strengths(&self, info: &BodyInfo<'_>, instance: &mut MethodInstance) {
        let remade = self.instantiate(info).expect("a method refuses a body for its shape, never for a strength");
        *instance = MethodInstance { rank: instance.rank, ..remade };
    }
}

macro_rules! methods {
    ($($variant:ident($module:ident::$settings:ident),)*) => {
        $(pub(super) mod $module;)*
        $(pub use $module::$settings;)*

        /// A way to keep a soft body from collapsing. The methods of a body act in the order of this list.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
#[serde(deny_unknown_fields)]
        pub enum Support {
            $(#[doc = concat!("See [`", stringify!($settings), "`].")] $variant($settings),)*
        }

        impl Support {
            /// Every method, at its default strength.
            pub fn all() -> Vec<Self> {
                vec![$(Self::$variant($settings::default()),)*]
            }

            /// Its `method` in a scene.
            pub fn method(&self) -> &'static str {
                match self { $(Self::$variant(_) => $settings::NAME,)* }
            }

            /// Whether it can hold up only a closed surface. A solid overlooks small holes.
            pub fn needs_closed_surface(&self) -> bool {
                match self { $(Self::$variant(_) => $settings::NEEDS_CLOSED_SURFACE,)* }
            }

            fn adds_springs(&self) -> bool {
                match self { $(Self::$variant(_) => $settings::ADDS_SPRINGS,)* }
            }

            #[cfg(test)]
            pub(super) fn kernels(&self) -> &'static [&'static Kernel] {
                match self { $(Self::$variant(_) => $settings::KERNELS,)* }
            }

            fn kinds() -> Vec<Kind<Option<Self>>> {
                vec![$(
                    Kind::new($settings::default(), $settings::DOC, $settings::settings()).within::<Option<Self>>(
                        field!(Some(Self::$variant(method)) => method),
                        |method| Some(Self::$variant(method)),
                    ),
                )*]
            }

            pub(super) fn lattice(&self) -> Option<u32> {
                match self { $(Self::$variant(method) => method.lattice(),)* }
            }

            fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
                match self { $(Self::$variant(method) => method.instantiate(info),)* }
            }

            pub(super) fn part_count(&self) -> Option<u32> {
                match self { $(Self::$variant(method) => method.part_count(),)* }
            }

            fn set_strengths(&self, info: &BodyInfo<'_>, instance: &mut MethodInstance) {
                match self { $(Self::$variant(method) => method.set_strengths(info, instance),)* }
            }
        }
    };
}

methods! {
    SpringsFarthest(farthest::Farthest),
    SpringsSelective(selective::Selective),
    SpringsAllPairs(all_pairs::AllPairs),
    PressureConstant(constant::ConstantPressure),
    PressureBox(boxed::BoxPressure),
    PressureAxes(axes::AxisPressure),
    ShapeFixed(fixed::FixedMatching),
    ShapeClusters(clusters::Clusters),
    Tetrahedra(tetrahedra::Tetrahedra),
    Hexahedra(hexahedra::Hexahedra),
    ShapeRotating(matching::Matching),
    PressureGas(gas::Gas),
}

impl Support {
    /// A gas of the default strength.
    pub fn gas() -> Self {
        Self::PressureGas(Gas::default())
    }

    /// Rotating shape matching of the default strength.
    pub fn matching() -> Self {
        Self::ShapeRotating(Matching::default())
    }

    /// The numbers that each cell remembers, if it is a solid that can flow.
    pub(crate) fn plastic_numbers(&self) -> usize {
        match self {
            Self::Tetrahedra(_) => tetrahedra::PLASTIC_WORDS,
            Self::Hexahedra(_) => hexahedra::PLASTIC_WORDS,
            _ => 0,
        }
    }

    /// Its place in a substep. Loads and bending come first.
    pub(super) fn rank(&self) -> usize {
        2 + Self::all().iter().take_while(|other| other.method() != self.method()).count()
    }

    /// The key of its strength.
    pub(crate) fn strength_key(self) -> Option<&'static str> {
        SUPPORT.keys_of(&Some(self)).next().map(|key| key.name)
    }
}
