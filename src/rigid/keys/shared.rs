//! The keys that every body, emitter and soft body has.

use crate::appearance::Finish;
use crate::base::setting::{Codec, Field, Form, HexColor, INDEX, Optional, Parsed, Setting, Text, Value, user_data};
use crate::base::{Color, Material};
use crate::geometry::REPEAT;
use crate::rigid::Layers;

/// Where a definition keeps them.
pub struct SharedFields<D> {
    pub name: Field<D, String>,
    pub color: Field<D, Option<Color>>,
    pub finish: Field<D, Finish>,
    pub material: Field<D, Material>,
    pub layers: Field<D, Layers>,
    pub collides_with: Field<D, Layers>,
    pub user_data: Field<D, u64>,
}

impl<D: 'static> SharedFields<D> {
    pub fn settings(self) -> Vec<Setting<D>> {
        let mut settings = vec![
            name(self.name),
            Setting::looks("color", self.color, Optional(HexColor)).doc("its colour; that of a particle at birth"),
        ];
        settings.extend(Finish::settings().map(|setting| setting.within(self.finish)));
        settings.extend(Material::settings().map(|setting| setting.within(self.material)));
        settings.extend([
            Setting::strength("layers", self.layers, LayerList).doc("the layers that it is in"),
            Setting::strength("collides_with", self.collides_with, LayerList)
                .default_from("all")
                .doc("two things collide only if each is in a layer that the other collides with"),
            user_data(self.user_data),
            Setting::scene_only("repeat", REPEAT.form()).doc(
                "makes copies `NAME#0`, `NAME#1`, ..., x fastest, then y. A copy's regions move with it, and where \
                 its `body` or a pin names a repeated body, it gets the copy of its own number",
            ),
        ]);
        settings
    }
}

/// A thing's `name`.
pub fn name<D: 'static>(field: Field<D, String>) -> Setting<D> {
    Setting::structure("name", field, Text)
        .default_from("its table and number, as in `body0`")
        .doc("no two may be alike")
}

/// The numbers of the layers in a set.
struct LayerList;

impl Codec for LayerList {
    type Field = Layers;

    fn form(&self) -> Form {
        Form::List(Box::new(Form::Whole(0.0..=31.0)), 0..=usize::MAX)
    }

    fn read(&self, value: &Value) -> Parsed<Layers> {
        let bits = value.read_items(|item| match Layers::only(INDEX.read(item)?) {
            Layers(0) => Err(item.mismatch("from 0 to 31")),
            Layers(bit) => Ok(bit),
        })?;
        Ok(Layers(bits.into_iter().fold(0, |all, bit| all | bit)))
    }

    fn write(&self, layers: &Layers) -> Value {
        (0..u32::BITS).filter(|&layer| layers.meets(Layers::only(layer))).collect::<Vec<_>>().into()
    }
}
