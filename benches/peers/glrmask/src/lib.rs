//! glrmask behind a C interface. Handles are boxes, and every panic becomes a refusal.

#[path = "../../src/counting.rs"]
mod counting;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

use glrmask::{CompileOptions, Constraint, ConstraintState, Grammar, MaskStrategy, Vocab};
use mimalloc::MiMalloc;

use counting::Counting;

/// The allocator that glrmask's own Python package ships with.
#[global_allocator]
static ALLOCATOR: Counting<MiMalloc> = Counting::new(MiMalloc);

#[unsafe(no_mangle)]
pub extern "C" fn heap_held() -> isize {
    ALLOCATOR.held()
}

/// Token `t` is `bytes[offsets[t]..offsets[t + 1]]`, and empty for a control token.
///
/// # Safety
/// `offsets` holds `size + 1` ascending offsets into `bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vocabulary_new(
    bytes: *const u8,
    offsets: *const usize,
    size: usize,
) -> Box<Vocab> {
    let offsets = unsafe { slice::from_raw_parts(offsets, size + 1) };
    let bytes = unsafe { slice::from_raw_parts(bytes, offsets[size]) };
    let tokens = offsets.windows(2).map(|ends| &bytes[ends[0]..ends[1]]);
    let entries = (0..).zip(tokens).filter(|(_, token)| !token.is_empty());
    Box::new(Vocab::new(
        entries.map(|(id, token)| (id, token.to_vec())).collect(),
    ))
}

/// # Safety
/// `schema` holds `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn constraint_new(
    vocabulary: &Vocab,
    schema: *const u8,
    length: usize,
) -> Option<Box<Constraint>> {
    let schema = str::from_utf8(unsafe { slice::from_raw_parts(schema, length) }).ok()?;
    let options = CompileOptions::default().mask_strategy(MaskStrategy::FAST_MASKS);
    let compile = || Grammar::from_json_schema(schema)?.compile_with(vocabulary, options);
    catch_unwind(AssertUnwindSafe(compile))
        .ok()?
        .ok()
        .map(Box::new)
}

#[unsafe(no_mangle)]
pub extern "C" fn constraint_free(_constraint: Box<Constraint>) {}

#[unsafe(no_mangle)]
pub extern "C" fn state_new(constraint: &Constraint) -> Box<ConstraintState<'_>> {
    Box::new(constraint.start())
}

/// # Safety
/// `bits` holds `words` writable words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn state_fill_mask(
    state: &ConstraintState,
    bits: *mut u32,
    words: usize,
) -> bool {
    let bits = unsafe { slice::from_raw_parts_mut(bits, words) };
    catch_unwind(AssertUnwindSafe(|| state.fill_mask(bits))).is_ok()
}

#[unsafe(no_mangle)]
pub extern "C" fn state_advance(state: &mut ConstraintState, token: u32) -> bool {
    catch_unwind(AssertUnwindSafe(|| state.commit_token(token))).unwrap_or(false)
}

#[unsafe(no_mangle)]
pub extern "C" fn state_is_complete(state: &ConstraintState) -> bool {
    catch_unwind(AssertUnwindSafe(|| state.is_accepting())).unwrap_or(false)
}

#[unsafe(no_mangle)]
pub extern "C" fn state_free(_state: Box<ConstraintState>) {}
