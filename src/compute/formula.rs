//! The elementwise formulas. The build makes a constant here from each `FORMULA` in `kernels/map`.

#![allow(non_upper_case_globals)]

use super::launch::PerType;
use crate::abi::map::MapArgs;
use crate::device::Kernel;

/// The types in which a formula is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Any,
    /// Integers are taken as doubles.
    Real,
    Integer,
}

/// The kernels that one file of formulas compiles to.
pub struct Family(pub(super) PerType<Kernel<MapArgs>>);

impl Family {
    const fn new(module: &'static str, [f32, f64, i64, u64]: [&'static str; 4]) -> Self {
        Self(PerType([
            Kernel::new(module, f32),
            Kernel::new(module, f64),
            Kernel::new(module, i64),
            Kernel::new(module, u64),
        ]))
    }
}

#[derive(Clone, Copy)]
pub struct Formula {
    pub(super) family: &'static Family,
    pub(super) code: u32,
    /// Its number in the fused kernels, if they have it.
    pub(super) fused_code: Option<u16>,
    pub name: &'static str,
    pub domain: Domain,
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.family, other.family) && self.code == other.code
    }
}

include!(concat!(env!("OUT_DIR"), "/formulas.rs"));
