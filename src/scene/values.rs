//! Reads plain values from nodes.

use glam::{Quat, UVec2, UVec3, Vec2, Vec3};

use super::node::{Node, Read, Value};
use crate::base::{Color, text};

pub trait FromNode: Sized {
    fn read(node: &Node) -> Read<Self>;
}

impl FromNode for bool {
    fn read(node: &Node) -> Read<Self> {
        if let Value::Bool(value) = node.value { Ok(value) } else { Err(node.mismatch("true or false")) }
    }
}

impl FromNode for f64 {
    fn read(node: &Node) -> Read<Self> {
        match node.value {
            Value::Whole(value) => Ok(value as f64),
            Value::Decimal(value) if !value.is_nan() => Ok(value),
            _ => Err(node.mismatch("a number")),
        }
    }
}

impl FromNode for f32 {
    fn read(node: &Node) -> Read<Self> {
        f64::read(node).map(|value| value as f32)
    }
}

fn whole<T: TryFrom<i128> + std::fmt::Display>(node: &Node, most: T) -> Read<T> {
    let value = match node.value {
        Value::Whole(value) => value,
        Value::Decimal(value) if value.fract() == 0.0 => value as i128,
        _ => return Err(node.mismatch("a whole number")),
    };
    T::try_from(value)
        .map_err(|_| node.mismatch(if value < 0 { "0 or more".to_owned() } else { format!("far below {most}") }))
}

impl FromNode for u32 {
    fn read(node: &Node) -> Read<Self> {
        whole(node, Self::MAX)
    }
}

impl FromNode for u64 {
    fn read(node: &Node) -> Read<Self> {
        whole(node, Self::MAX)
    }
}

impl FromNode for String {
    fn read(node: &Node) -> Read<Self> {
        node.text().map(str::to_owned).ok_or_else(|| node.mismatch("text in quotes"))
    }
}

impl FromNode for Color {
    fn read(node: &Node) -> Read<Self> {
        node.text().and_then(Self::from_hex).ok_or_else(|| node.mismatch("a colour such as \"#ff8800\""))
    }
}

impl<T: FromNode> FromNode for Option<T> {
    fn read(node: &Node) -> Read<Self> {
        T::read(node).map(Some)
    }
}

/// Reads each item of a list, or the one value that stands for it.
pub fn each<'a, T>(node: &'a Node, mut read: impl FnMut(&'a Node) -> Read<T>) -> Read<Vec<T>> {
    node.items().iter().enumerate().map(|(index, item)| read(item).map_err(|fault| fault.under(index))).collect()
}

impl<T: FromNode> FromNode for Vec<T> {
    fn read(node: &Node) -> Read<Self> {
        each(node, T::read)
    }
}

impl<T: FromNode, const N: usize> FromNode for [T; N] {
    fn read(node: &Node) -> Read<Self> {
        let wrong = || node.mismatch(format!("a list of {N} numbers"));
        match &node.value {
            Value::List(items) if items.len() == N => Vec::<T>::read(node)?.try_into().map_err(|_| wrong()),
            _ => Err(wrong()),
        }
    }
}

macro_rules! vectors {
    ($($vector:ty),*) => {
        $(impl FromNode for $vector {
            fn read(node: &Node) -> Read<Self> {
                FromNode::read(node).map(Self::from_array)
            }
        })*
    };
}
vectors!(Vec2, Vec3, UVec2, UVec3);

/// Degrees about the world's x, then y, then z.
impl FromNode for Quat {
    fn read(node: &Node) -> Read<Self> {
        let degrees = <[f64; 3]>::read(node)?;
        if !degrees.iter().all(|angle| angle.is_finite()) {
            return Err(node.fault("must be three finite angles"));
        }
        let turns = glam::DVec3::AXES.into_iter().zip(degrees).map(|(axis, angle)| {
            let (sin, cos) = libm::sincos((angle % 720.0).to_radians() / 2.0);
            glam::DQuat::from_vec4((axis * sin).extend(cos))
        });
        Ok(turns.rev().product::<glam::DQuat>().as_quat())
    }
}

/// One number for every axis, or one for each.
pub fn one_or_each<T: FromNode + Copy, const N: usize>(node: &Node) -> Read<[T; N]> {
    if let Value::List(_) = node.value { FromNode::read(node) } else { T::read(node).map(|value| [value; N]) }
}

/// The choice that a word names, in any letter case.
pub fn choice<T: Copy>(node: &Node, choices: &[(&str, T)]) -> Read<T> {
    let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
    let word = node.text().ok_or_else(|| node.mismatch(format!("one of {}, in quotes", words.join(", "))))?;
    let found = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(word));
    found
        .map(|(_, value)| *value)
        .ok_or_else(|| node.fault(format!("`{word:.60}` is not known; {}", text::suggest(word, &words))))
}
