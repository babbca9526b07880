//! `maskwright.Matcher`.

use maskwright_core::{TokenId, Vocabulary};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::buffer;
use crate::error::{MatchError, OrRaise};

/// One sequence's state in a constraint. Use it from one thread at a time.
#[pyclass(module = "maskwright")]
#[derive(Clone)]
pub struct Matcher {
    matcher: maskwright_core::Matcher,
    vocabulary_size: usize,
}

impl Matcher {
    pub fn new(matcher: maskwright_core::Matcher, vocabulary: &Vocabulary) -> Matcher {
        Matcher {
            matcher,
            vocabulary_size: vocabulary.size(),
        }
    }

    #[inline]
    fn fill_words(&mut self, words: &mut [u32]) -> PyResult<()> {
        check_length("the mask", words.len(), self.vocabulary_size.div_ceil(32))?;
        self.matcher.fill_mask(words).or_raise::<MatchError>()
    }
}

/// Fills row i of an int32 matrix with the mask of matcher i. For None, it allows every token.
#[pyfunction]
pub fn fill_masks(matchers: Vec<Option<Bound<Matcher>>>, bitmask: &Bound<PyAny>) -> PyResult<()> {
    buffer::with_word_rows(bitmask, |rows| {
        if rows.len() < matchers.len() {
            let (row_count, matcher_count) = (rows.len(), matchers.len());
            let message = format!("the bitmask has {row_count} rows for {matcher_count} matchers");
            return Err(PyValueError::new_err(message));
        }
        for (matcher, row) in matchers.iter().zip(rows) {
            match matcher {
                Some(matcher) => matcher.try_borrow_mut()?.fill_words(row)?,
                None => row.fill(u32::MAX),
            }
        }
        Ok(())
    })?
}

#[pymethods]
impl Matcher {
    /// Writes the allowed tokens into an int32 array: token t is bit t % 32 of word t // 32.
    fn fill_mask(&mut self, bits: &Bound<PyAny>) -> PyResult<()> {
        buffer::with_words(bits, |words| self.fill_words(words))?
    }

    /// Consumes a token. One that is not allowed raises MatchError and leaves the state unchanged.
    fn advance(&mut self, token: TokenId) -> PyResult<()> {
        self.matcher.advance(token).or_raise::<MatchError>()
    }

    /// Consumes bytes as one step, or raises MatchError and consumes none of them.
    fn advance_bytes(&mut self, data: &[u8]) -> PyResult<()> {
        self.matcher.advance_bytes(data).or_raise::<MatchError>()
    }

    /// Whether the output so far is complete and valid. More text may still be allowed.
    fn is_complete(&mut self) -> bool {
        self.matcher.is_complete()
    }

    /// The allowed tokens, in ascending order.
    fn allowed_tokens(&mut self) -> PyResult<Vec<TokenId>> {
        let mut tokens: Vec<_> = self
            .matcher
            .mask()
            .or_raise::<MatchError>()?
            .tokens()
            .collect();
        tokens.sort_unstable();
        Ok(tokens)
    }

    /// The allowed token with the highest of these float32 logits.
    fn best_token(&mut self, logits: &Bound<PyAny>) -> PyResult<TokenId> {
        buffer::with_floats(logits, |logits| {
            check_length("the logits", logits.len(), self.vocabulary_size)?;
            let mask = self.matcher.mask().or_raise::<MatchError>()?;
            let best = mask.best(&logits[..self.vocabulary_size]);
            best.ok_or("no allowed token has a usable logit")
                .or_raise::<MatchError>()
        })?
    }

    /// The tokens that come next in every valid output. They are not consumed.
    fn forced_tokens(&mut self) -> Vec<TokenId> {
        self.matcher.forced_tokens()
    }

    /// The bytes that come next in every valid output.
    fn forced_bytes(&mut self) -> Vec<u8> {
        self.matcher.forced_bytes()
    }

    /// Undoes the last n steps.
    fn rollback(&mut self, n: usize) -> PyResult<()> {
        self.matcher.rollback(n).or_raise::<MatchError>()
    }

    /// The bytes consumed so far.
    #[getter]
    fn output(&self) -> &[u8] {
        self.matcher.bytes()
    }

    /// An independent matcher in the same state.
    fn copy(&self) -> Self {
        self.clone()
    }

    fn __copy__(&self) -> Self {
        self.clone()
    }

    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        self.clone()
    }
}

#[inline]
fn check_length(name: &str, length: usize, min_length: usize) -> PyResult<()> {
    if length < min_length {
        let message = format!("{name} must have at least {min_length} items, not {length}");
        return Err(PyValueError::new_err(message));
    }
    Ok(())
}
