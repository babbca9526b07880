//! The choice between a union's branches, where one of them extracts nothing.

use super::{DocumentWriter, scan_text};
use crate::grounding::is_branch_likely;
use crate::policy::cursor::Cursor;
use crate::policy::writer::Halt;
use crate::values::Field;

impl DocumentWriter<'_> {
    /// Decides a union as a nullable value is decided: writes the likeliest branch that extracts
    /// something, and falls back to the branch `fallback` unless its values are likely.
    pub(super) async fn write_branch(
        &mut self,
        start: &Cursor,
        pointer: &str,
        field: &Field,
        fallback: &str,
    ) -> Result<Option<Cursor>, Halt> {
        let mut value_writer =
            self.create_value_writer(start, pointer, field, start.get_log_probability(), 0.0);
        let Some(branch) = value_writer
            .write_choice(start, f32::NEG_INFINITY, |it| it != fallback)
            .await?
        else {
            return Ok(None);
        };
        let proposal = value_writer
            .write_choice(start, f32::NEG_INFINITY, |it| it == fallback)
            .await?;
        let (mut cursor, counts) = (branch.cursor, (self.slots.len(), self.clips.len()));
        let (absences, discriminators) = (&self.decisions.absences, &self.decisions.discriminators);
        let decision_counts = (absences.len(), discriminators.len());
        (self.decisions.discriminators).push((pointer.to_owned(), branch.candidate.clone()));
        while scan_text(&cursor.text).depth >= scan_text(&start.text).depth {
            cursor = Box::pin(self.write_step(cursor)).await?.0;
        }
        let is_likely = is_branch_likely(branch.candidate.likelihood, &self.slots[counts.0..]);
        if is_likely {
            return Ok(Some(cursor));
        }
        self.slots.truncate(counts.0);
        self.clips.truncate(counts.1);
        self.decisions.absences.truncate(decision_counts.0);
        self.decisions.discriminators.truncate(decision_counts.1);
        let probability = proposal
            .as_ref()
            .map_or(0.0, |it| it.candidate.likelihood.exp());
        (self.decisions.absences).push((pointer.to_owned(), probability));
        Ok(Some(proposal.map_or_else(
            || {
                // None of the model's likeliest tokens spells it.
                let spaces = cursor.text[start.text.len()..]
                    .split(|&it| it == b'"')
                    .next();
                let mut cursor = start.clone();
                cursor.take_bytes(&[spaces.unwrap_or_default(), fallback.as_bytes()].concat());
                cursor
            },
            |it| it.cursor,
        )))
    }
}
