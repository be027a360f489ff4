//! A shape as a scene describes it, before any file is read or any mesh is made.

use std::sync::LazyLock;

use glam::{Quat, UVec2, Vec2, Vec3};

use super::compound::MAX_PARTS;
use super::keys::{SIDE_POINTS, soft_kinds, solid_kinds};
use super::{ClipChoice, Limb, Shape};
use crate::base::Color;
use crate::base::check::Checked;
use crate::base::setting::{
    ANY_NUMBER, AnyValue, Codec, Field, Form, HexColor, INDEX, Kind, LENGTH, List, NOT_NEGATIVE, Nested, Number,
    Optional, Parsed, Rotation, SIGNED, Setting, Table, Text, Value, field, pair, triple, vector,
};

/// The variants that make meshes hold the arguments of the constructors of [`TriMesh`](super::TriMesh).
#[derive(Clone)]
pub enum Recipe {
    Ready(Shape),
    Mesh {
        file: Option<String>,
        vertices: Vec<Vec3>,
        triangles: Vec<[u32; 3]>,
        face_colors: Vec<Color>,
        scale: Vec3,
        clip: Option<ClipChoice>,
        clip_speed: f32,
    },
    Figure {
        height: f32,
        resolution: u32,
        clip: Option<ClipChoice>,
        clip_speed: f32,
    },
    Blob {
        limbs: Vec<Limb>,
        blend: f32,
        resolution: u32,
    },
    Prism {
        outline: Vec<Vec2>,
        depth: f32,
    },
    Lathe {
        outline: Vec<Vec2>,
    },
    Text {
        text: String,
        height: f32,
        depth: Option<f32>,
    },
    Terrain {
        size: Vec2,
        resolution: UVec2,
        height: f32,
        wavelength: Option<f32>,
        seed: u32,
    },
    Hull {
        file: Option<String>,
        vertices: Vec<Vec3>,
        scale: Vec3,
    },
    Compound {
        parts: Vec<PartRecipe>,
    },
}

#[derive(Clone)]
pub struct PartRecipe {
    /// A recipe, which is not yet read.
    pub shape: Value,
    pub position: Vec3,
    pub rotation: Quat,
}

impl Recipe {
    fn kind(&self) -> &'static str {
        match self {
            Self::Ready(shape) => shape.kind(),
            Self::Mesh { .. } => "mesh",
            Self::Figure { .. } => "figure",
            Self::Blob { .. } => "blob",
            Self::Prism { .. } => "prism",
            Self::Lathe { .. } => "lathe",
            Self::Text { .. } => "text",
            Self::Terrain { .. } => "terrain",
            Self::Hull { .. } => "hull",
            Self::Compound { .. } => "compound",
        }
    }

    pub fn validate(&self) -> Checked {
        RECIPE.check(self)
    }
}

type RecipeSetting = Setting<Recipe>;

pub static RECIPE: LazyLock<Table<Recipe>> = LazyLock::new(|| {
    let ready = |kind: Kind<Shape>| kind.within::<Recipe>(field!(Recipe::Ready(shape) => shape), Recipe::Ready);
    let meshes = [hull(), compound(), mesh(), blob(), prism(), lathe(), text(), terrain(), figure()];
    let kinds = solid_kinds().into_iter().map(ready).chain(meshes).chain(soft_kinds().into_iter().map(ready));
    Table::new("shape", Recipe::Ready(Shape::default()), []).kinds("kind", Recipe::kind, kinds)
});

fn scale() -> impl Codec<Field = Vec3> {
    triple::<_, Vec3>(ANY_NUMBER).or_one().only_if(
        |scale| scale.is_finite() && scale.abs().min_element() > 0.0,
        "must be finite, and not zero along any axis",
    )
}

fn hull() -> Kind<Recipe> {
    let settings = [
        RecipeSetting::structure("file", field!(Recipe::Hull { file, .. } => file), Optional(Text))
            .doc("a [mesh](scenes.md#mesh-files), whose vertices are taken"),
        RecipeSetting::structure("vertices", field!(Recipe::Hull { vertices, .. } => vertices), List::of(vector()))
            .unit("m")
            .doc("in place of a `file`"),
        RecipeSetting::structure("scale", field!(Recipe::Hull { scale, .. } => scale), scale())
            .doc("multiplies its size"),
    ];
    let start = Recipe::Hull { file: None, vertices: Vec::new(), scale: Vec3::ONE };
    Kind::new(start, "the convex hull of some points", settings).one_of(&["file"], &["vertices"])
}

fn compound() -> Kind<Recipe> {
    let parts = List::of(Nested(&PART)).count(1..=MAX_PARTS);
    let settings = [RecipeSetting::structure("parts", field!(Recipe::Compound { parts } => parts), parts)
        .required()
        .doc("where they overlap, their mass counts twice")];
    Kind::new(Recipe::Compound { parts: Vec::new() }, "not soft: several shapes as one solid of one density", settings)
}

static PART: LazyLock<Table<PartRecipe>> = LazyLock::new(|| {
    type PartSetting = Setting<PartRecipe>;
    let settings = [
        PartSetting::structure("shape", field!(shape), AnyValue).required().doc("any solid shape but a plane"),
        PartSetting::structure("position", field!(position), vector())
            .unit("m")
            .doc("of its origin, from the compound's"),
        PartSetting::structure("rotation", field!(rotation), Rotation).unit("degrees").doc("about x, then y, then z"),
    ];
    Table::new("part", PartRecipe { shape: Value::Unset, position: Vec3::ZERO, rotation: Quat::IDENTITY }, settings)
});

fn mesh() -> Kind<Recipe> {
    let settings = [
        RecipeSetting::structure("file", field!(Recipe::Mesh { file, .. } => file), Optional(Text))
            .doc("[OBJ, STL, PLY, glTF or GLB](scenes.md#mesh-files)"),
        RecipeSetting::structure(
            "vertices",
            field!(Recipe::Mesh { vertices, .. } => vertices),
            List::of(triple(ANY_NUMBER)),
        )
        .unit("m")
        .doc("with `triangles`, in place of a `file`"),
        RecipeSetting::structure(
            "triangles",
            field!(Recipe::Mesh { triangles, .. } => triangles),
            List::of(triple(INDEX)),
        )
        .doc("indices of `vertices`, from 0"),
        RecipeSetting::structure(
            "face_colors",
            field!(Recipe::Mesh { face_colors, .. } => face_colors),
            List::of(HexColor),
        )
        .doc("one for each of `triangles`"),
        RecipeSetting::structure("scale", field!(Recipe::Mesh { scale, .. } => scale), scale())
            .doc("multiplies its size"),
    ];
    let playing = [
        RecipeSetting::structure("clip", field!(Recipe::Mesh { clip, .. } => clip), Optional(NameOrIndex)).doc(
            "an animation of a glTF `file` that a body [plays](animation.md#characters), by name or by index from 0",
        ),
        clip_speed(field!(Recipe::Mesh { clip_speed, .. } => clip_speed)),
    ];
    let (vertices, triangles, face_colors) = Default::default();
    let start =
        Recipe::Mesh { file: None, vertices, triangles, face_colors, scale: Vec3::ONE, clip: None, clip_speed: 1.0 };
    Kind::new(start, "triangles; the mesh's origin goes to `position`", settings.into_iter().chain(playing))
        .one_of(&["file"], &["vertices", "triangles"])
}

pub fn clip_speed<D: 'static>(field: Field<D, f32>) -> Setting<D> {
    Setting::strength("clip_speed", field, Number(-1e3..=1e3)).doc("multiplies the clip's time")
}

struct NameOrIndex;

impl Codec for NameOrIndex {
    type Field = ClipChoice;

    fn form(&self) -> Form {
        Form::Either(vec![Form::Text, INDEX.form()])
    }

    fn read(&self, value: &Value) -> Parsed<ClipChoice> {
        match value {
            Value::Text(name) => Ok(name.as_str().into()),
            Value::Whole(_) | Value::Number(_) => INDEX.read(value).map(ClipChoice::Index),
            _ => Err(value.mismatch("a name in quotes, or an index")),
        }
    }

    fn write(&self, choice: &ClipChoice) -> Value {
        match choice {
            ClipChoice::Name(name) => name.as_str().into(),
            ClipChoice::Index(index) => (*index).into(),
        }
    }
}

fn figure() -> Kind<Recipe> {
    let settings = [
        RecipeSetting::structure("height", field!(Recipe::Figure { height, .. } => height), LENGTH)
            .unit("m")
            .doc("from sole to crown"),
        RecipeSetting::structure(
            "resolution",
            field!(Recipe::Figure { resolution, .. } => resolution),
            Number(64..=512),
        )
        .doc("cells along its height"),
        RecipeSetting::structure("clip", field!(Recipe::Figure { clip, .. } => clip), Optional(NameOrIndex))
            .doc("`\"dance\"`, or `\"walk\"` on the spot, for a body to [play](animation.md#characters)"),
        clip_speed(field!(Recipe::Figure { clip_speed, .. } => clip_speed)),
    ];
    let start = Recipe::Figure { height: 1.7, resolution: 110, clip: None, clip_speed: 1.0 };
    Kind::new(start, "a mesh of a human figure that stands on y = 0 and faces +z", settings)
}

fn blob() -> Kind<Recipe> {
    let settings = [
        RecipeSetting::structure(
            "limbs",
            field!(Recipe::Blob { limbs, .. } => limbs),
            List::of(Nested(&LIMB)).count(1..=256),
        )
        .required()
        .doc("the capsules"),
        RecipeSetting::structure("blend", field!(Recipe::Blob { blend, .. } => blend), NOT_NEGATIVE)
            .unit("m")
            .doc("about how wide the fillets between them are"),
        RecipeSetting::structure("resolution", field!(Recipe::Blob { resolution, .. } => resolution), Number(4..=512))
            .doc("cells along its longest side"),
    ];
    let start = Recipe::Blob { limbs: Vec::new(), blend: 0.0, resolution: 48 };
    Kind::new(start, "a mesh of capsules that are melted together", settings)
}

static LIMB: LazyLock<Table<Limb>> = LazyLock::new(|| {
    type LimbSetting = Setting<Limb>;
    // `from` is read first, and so is the default of `to`.
    let from = Field::<Limb, _>::Computed { get: |limb| Some(limb.ends[0]), set: |limb, from| limb.ends = [from; 2] };
    let to = Field::<Limb, _>::Computed { get: |limb| Some(limb.ends[1]), set: |limb, to| limb.ends[1] = to };
    let settings = [
        LimbSetting::structure("from", from, vector()).unit("m").required().doc("the centre of one end"),
        LimbSetting::structure("to", to, vector()).unit("m").default_from("`from`").doc("the centre of the other"),
        LimbSetting::structure("radius", field!(radii), pair(LENGTH).or_one()).unit("m").required().doc("at each end"),
    ];
    Table::new("limb", Limb { ends: [Vec3::ZERO; 2], radii: [1.0; 2] }, settings)
});

fn outline(fewest_points: usize) -> impl Codec<Field = Vec<Vec2>> {
    List::of(pair::<_, Vec2>(SIGNED)).count(fewest_points..=1000)
}

fn prism() -> Kind<Recipe> {
    let settings = [
        RecipeSetting::structure("outline", field!(Recipe::Prism { outline, .. } => outline), outline(3))
            .unit("m")
            .required()
            .doc("the polygon's corners, as [x, y]"),
        RecipeSetting::structure("depth", field!(Recipe::Prism { depth, .. } => depth), LENGTH)
            .unit("m")
            .required()
            .doc("along z"),
    ];
    Kind::new(Recipe::Prism { outline: Vec::new(), depth: 1.0 }, "a mesh of a polygon, made thick", settings)
}

fn lathe() -> Kind<Recipe> {
    let settings = [RecipeSetting::structure("outline", field!(Recipe::Lathe { outline } => outline), outline(2))
        .unit("m")
        .required()
        .doc("the line's points, as [radius, y]")];
    Kind::new(Recipe::Lathe { outline: Vec::new() }, "a mesh of a line, turned around y", settings)
}

fn text() -> Kind<Recipe> {
    let settings = [
        RecipeSetting::structure("text", field!(Recipe::Text { text, .. } => text), Text).required().doc("the letters"),
        RecipeSetting::structure("height", field!(Recipe::Text { height, .. } => height), LENGTH)
            .unit("m")
            .doc("of a capital"),
        RecipeSetting::structure("depth", field!(Recipe::Text { depth, .. } => depth), Optional(LENGTH))
            .unit("m")
            .default_from("`height` / 8")
            .doc("along z"),
    ];
    let start = Recipe::Text { text: String::new(), height: 0.2, depth: None };
    Kind::new(start, "a mesh of solid letters that face +z, centred on x = 0 and standing on y = 0", settings)
}

fn terrain() -> Kind<Recipe> {
    let settings = [
        RecipeSetting::structure("size", field!(Recipe::Terrain { size, .. } => size), pair(LENGTH).or_one())
            .unit("m")
            .required()
            .doc("along x and z"),
        RecipeSetting::structure("height", field!(Recipe::Terrain { height, .. } => height), NOT_NEGATIVE)
            .unit("m")
            .required()
            .doc("the most that it rises above its origin, or falls below"),
        RecipeSetting::structure(
            "wavelength",
            field!(Recipe::Terrain { wavelength, .. } => wavelength),
            Optional(LENGTH),
        )
        .unit("m")
        .default_from("the shorter side / 4")
        .doc("about how far apart the tops are"),
        RecipeSetting::structure(
            "resolution",
            field!(Recipe::Terrain { resolution, .. } => resolution),
            pair(SIDE_POINTS).or_one(),
        )
        .doc("points along x and z"),
        RecipeSetting::structure("seed", field!(Recipe::Terrain { seed, .. } => seed), INDEX).doc("chooses the hills"),
    ];
    let start =
        Recipe::Terrain { size: Vec2::ONE, resolution: UVec2::splat(129), height: 0.0, wavelength: None, seed: 0 };
    Kind::new(start, "a mesh of rolling hills", settings)
}
