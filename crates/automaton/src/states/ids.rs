//! The ids and aliases that states use to refer to each other.

use crate::logic::Term;

macro_rules! ids {
    ($($name:ident),+) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub(crate) struct $name(pub u32);

        impl $name {
            pub(super) fn new(index: usize) -> $name {
                $name(index as u32)
            }

            pub(super) fn index(self) -> usize {
                self.0 as usize
            }
        }
    )+};
}

ids!(
    ValueId, NumberId, StringId, TableId, ArrayId, LayoutId, ObjectId, StepId
);

/// The results of a value's watchers, as a tuple of constants.
pub(crate) type Label = Term;

/// A goal and its watchers.
pub(super) type Objective = (Term, Term);

/// A lazily computed optional value.
pub(super) type Lazy<T> = Option<Option<T>>;
