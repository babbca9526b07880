//! The thread that drives the engine.

use std::collections::HashMap;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use maskwright_contract::Stage;
use maskwright_extract::{Engine, Event, Outcome, Request, RequestId};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::UnboundedSender;

use crate::error::ApiError;

/// A message to a request's handler. Each request ends with one `Done` or one error.
pub(crate) enum Update {
    Text(String),
    /// Accepted, or truncated.
    Done(Box<Outcome>),
}

pub(crate) struct Client {
    pub(crate) updates: UnboundedSender<Result<Update, ApiError>>,
    pub(crate) deadline: Instant,
    pub(crate) permit: OwnedSemaphorePermit,
}

impl Client {
    fn finish(self, last: Result<Update, ApiError>) {
        // The permit is released before the client can send its next request.
        drop(self.permit);
        let _ = self.updates.send(last);
    }
}

/// Runs until every sender of `submissions` is dropped.
pub(crate) fn run(mut engine: Engine, submissions: &Receiver<(Request, Client)>) {
    let mut clients: HashMap<RequestId, Client> = HashMap::new();
    loop {
        let first = match engine.is_idle().then(|| submissions.recv()).transpose() {
            Ok(first) => first,
            Err(_) => return,
        };
        for (request, client) in first.into_iter().chain(submissions.try_iter()) {
            match engine.submit(request) {
                Ok(id) => drop(clients.insert(id, client)),
                Err(error) => client.finish(Err(ApiError::from_engine("messages", error))),
            }
        }
        let now = Instant::now();
        for (id, client) in
            clients.extract_if(|_, client| client.updates.is_closed() || client.deadline <= now)
        {
            engine.cancel(id);
            client.finish(Err(ApiError::timeout()));
        }
        match engine.step() {
            Ok(events) => events
                .into_iter()
                .for_each(|event| dispatch_event(event, &mut clients)),
            Err(error) => {
                let error = ApiError::internal(error);
                clients
                    .drain()
                    .for_each(|(_, client)| client.finish(Err(error.clone())));
            }
        }
    }
}

fn dispatch_event(event: Event, clients: &mut HashMap<RequestId, Client>) {
    let (request, last) = match event {
        Event::Text { request, text } => {
            if let Some(client) = clients.get(&request) {
                let _ = client.updates.send(Ok(Update::Text(text)));
            }
            return;
        }
        Event::Finished { request, outcome } => match outcome.stage() {
            Stage::Accepted | Stage::Truncated => (request, Ok(Update::Done(Box::new(outcome)))),
            _ => (request, Err(ApiError::rejected(outcome))),
        },
        Event::Failed { request, error } => (request, Err(ApiError::from_failure(error))),
    };
    if let Some(client) = clients.remove(&request) {
        client.finish(last);
    }
}
