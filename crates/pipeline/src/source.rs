//! Polls an input for records, so that a slow stream does not delay the results of earlier records.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use maskwright_record_io::{Input, Record};

use crate::error::Result;
use crate::event::{Notice, Reporter};
use crate::input::take_notices;

/// A stream that has records ready delivers within this time, so it is batched as a file would be.
const READ_TIMEOUT: Duration = Duration::from_millis(250);
/// The number of records that the reader thread may read ahead.
const CHANNEL_CAPACITY: usize = 16;

pub(crate) enum RecordSource {
    File(Box<Input>),
    /// Read on a thread of its own, which exits at its next record once the receiver is dropped.
    Stream {
        receiver: Receiver<(maskwright_record_io::Result<Record>, Vec<Notice>)>,
        is_stalled: bool,
    },
}

impl RecordSource {
    pub fn new(mut input: Input) -> RecordSource {
        if !input.is_stream() {
            return RecordSource::File(Box::new(input));
        }
        let (sender, receiver) = mpsc::sync_channel(CHANNEL_CAPACITY);
        thread::spawn(move || {
            while let Some(record) = input.read_record().transpose() {
                let has_failed = record.is_err();
                if sender.send((record, take_notices(&mut input))).is_err() || has_failed {
                    return;
                }
            }
        });
        RecordSource::Stream {
            receiver,
            is_stalled: false,
        }
    }

    /// Returns `Ready(None)` at the end of the input, and never `Pending` if `may_block` is set.
    pub fn poll_record(
        &mut self,
        may_block: bool,
        reporter: &mut Reporter<'_>,
    ) -> Result<Poll<Option<Record>>> {
        match self {
            RecordSource::File(input) => Ok(Poll::Ready(input.read_record()?)),
            RecordSource::Stream {
                receiver,
                is_stalled,
            } => {
                let received = receiver.recv_timeout(match (may_block, *is_stalled) {
                    (true, _) => Duration::MAX,
                    (false, false) => READ_TIMEOUT,
                    (false, true) => Duration::ZERO,
                });
                *is_stalled = received.is_err();
                match received {
                    Ok((record, notices)) => {
                        reporter.report_notices(notices);
                        Ok(Poll::Ready(Some(record?)))
                    }
                    Err(RecvTimeoutError::Timeout) => Ok(Poll::Pending),
                    Err(RecvTimeoutError::Disconnected) => Ok(Poll::Ready(None)),
                }
            }
        }
    }
}
