//! glrmask with `FAST_MASKS`, through the shared library in `../../glrmask`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::NonNull;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use libloading::Library;
use maskwright_core::TokenId;
use maskwright_corpus::Case;

use super::interface::{Compiled, Engine, Sequence};

type Handle = NonNull<c_void>;

struct Functions {
    vocabulary_new: unsafe extern "C" fn(*const u8, *const usize, usize) -> Handle,
    constraint_new: unsafe extern "C" fn(Handle, *const u8, usize) -> Option<Handle>,
    constraint_free: unsafe extern "C" fn(Handle),
    state_new: unsafe extern "C" fn(Handle) -> Handle,
    state_fill_mask: unsafe extern "C" fn(Handle, *mut u32, usize) -> bool,
    state_advance: unsafe extern "C" fn(Handle, TokenId) -> bool,
    state_is_complete: unsafe extern "C" fn(Handle) -> bool,
    state_free: unsafe extern "C" fn(Handle),
    heap_held: extern "C" fn() -> isize,
}

static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

pub fn load(library: Option<&Path>) -> Result<()> {
    let path = library.map_or_else(build, |path| Ok(path.to_owned()))?;
    // SAFETY: the program has one thread so far. The library is never unloaded, and its functions
    // have the signatures above.
    let functions = unsafe {
        // Every engine gets one thread.
        std::env::set_var("RAYON_NUM_THREADS", "1");
        let library = Box::leak(Box::new(Library::new(path)?));
        Functions {
            vocabulary_new: *library.get(b"vocabulary_new")?,
            constraint_new: *library.get(b"constraint_new")?,
            constraint_free: *library.get(b"constraint_free")?,
            state_new: *library.get(b"state_new")?,
            state_fill_mask: *library.get(b"state_fill_mask")?,
            state_advance: *library.get(b"state_advance")?,
            state_is_complete: *library.get(b"state_is_complete")?,
            state_free: *library.get(b"state_free")?,
            heap_held: *library.get(b"heap_held")?,
        }
    };
    FUNCTIONS.get_or_init(|| functions);
    Ok(())
}

fn build() -> Result<PathBuf> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("glrmask");
    let status = Command::new(env!("CARGO"))
        .args(["build", "--release", "--locked", "--target-dir", "target"])
        .current_dir(&package)
        .status()?;
    ensure!(status.success(), "cannot build {}", package.display());
    Ok(package.join(format!(
        "target/release/{DLL_PREFIX}glrmask_peer{DLL_SUFFIX}"
    )))
}

pub fn heap_held() -> Option<isize> {
    FUNCTIONS.get().map(|functions| (functions.heap_held)())
}

// SAFETY, for every call below: a handle goes only to the functions of its own kind, is freed
// once, and is borrowed by the boxes made from it, so it outlives them.
pub struct Glrmask(&'static Functions, Handle);
struct Constraint(&'static Functions, Handle);
struct State(&'static Functions, Handle);

impl Glrmask {
    pub fn new(table: &[Option<&[u8]>]) -> Result<Glrmask> {
        let functions = FUNCTIONS.get().context("glrmask is not loaded")?;
        let (mut bytes, mut offsets) = (Vec::new(), vec![0]);
        for token in table {
            bytes.extend_from_slice(token.unwrap_or_default());
            offsets.push(bytes.len());
        }
        let vocabulary =
            unsafe { (functions.vocabulary_new)(bytes.as_ptr(), offsets.as_ptr(), table.len()) };
        Ok(Glrmask(functions, vocabulary))
    }
}

impl Engine for Glrmask {
    fn compile(&self, case: &Case) -> Option<Box<dyn Compiled + '_>> {
        let constraint =
            unsafe { (self.0.constraint_new)(self.1, case.schema.as_ptr(), case.schema.len()) };
        Some(Box::new(Constraint(self.0, constraint?)))
    }
}

impl Compiled for Constraint {
    fn start(&self) -> Option<Box<dyn Sequence + '_>> {
        Some(Box::new(State(self.0, unsafe {
            (self.0.state_new)(self.1)
        })))
    }
}

impl Sequence for State {
    fn fill_mask(&mut self, bits: &mut [u32]) -> bool {
        unsafe { (self.0.state_fill_mask)(self.1, bits.as_mut_ptr(), bits.len()) }
    }

    fn advance(&mut self, token: TokenId) -> bool {
        unsafe { (self.0.state_advance)(self.1, token) }
    }

    fn is_complete(&mut self) -> bool {
        unsafe { (self.0.state_is_complete)(self.1) }
    }
}

impl Drop for Constraint {
    fn drop(&mut self) {
        unsafe { (self.0.constraint_free)(self.1) }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        unsafe { (self.0.state_free)(self.1) }
    }
}
