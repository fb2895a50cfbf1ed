//! `PIVOT`, `UNPIVOT`, `LATERAL VIEW` and their kin, as plans on the [`nodes`] of Pivotry's kernels.
//!
//! The plans know no syntax. Our own queries reach them through `language`, and those of a user's
//! [`session`] through DataFusion's planner.

mod generator;
pub(crate) mod nodes;
mod pivot;
mod plans;
mod relations;
mod session;
mod unpivot;

pub(crate) use self::generator::Generator;
pub(crate) use self::nodes::explode;
pub(crate) use self::pivot::{Pivot, cell_names, check_measure, value_name};
pub(crate) use self::plans::{constant, extended, projected};
pub use self::session::{Reshaping, register};
pub(crate) use self::unpivot::Unpivot;
