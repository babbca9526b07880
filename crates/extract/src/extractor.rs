//! One schema on one model.

use crate::{Batch, Engine, Error, Outcome, Task};

/// An engine and the task that it runs.
pub struct Extractor {
    engine: Engine,
    task: Task,
}

impl Extractor {
    pub fn new(engine: Engine, task: Task) -> Extractor {
        Extractor { engine, task }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    pub fn get_parts_mut(&mut self) -> (&mut Engine, &Task) {
        (&mut self.engine, &self.task)
    }

    pub fn into_parts(self) -> (Engine, Task) {
        (self.engine, self.task)
    }

    /// Extracts from one text.
    pub fn extract(&mut self, text: impl Into<String>) -> Result<Outcome, Error> {
        let outcome = self.extract_many([text]).next();
        outcome.expect("each text has an outcome")
    }

    /// Extracts from many texts concurrently, in input order and in constant memory.
    pub fn extract_many<T: Into<String>>(
        &mut self,
        texts: impl IntoIterator<Item = T>,
    ) -> impl Iterator<Item = Result<Outcome, Error>> {
        let records = texts.into_iter().map(|text| ((), text.into()));
        self.batch().run(records).map(|result| Ok(result?.1))
    }

    /// For a caller that pushes the records itself, or stops between steps.
    pub fn batch<K>(&mut self) -> Batch<'_, K> {
        Batch::new(&mut self.engine, &self.task)
    }
}
