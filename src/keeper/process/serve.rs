//! The keeper's main loop: run each batch that the supervisor sends, and sweep before leaving.

use std::io;
use std::os::unix::net::UnixStream;

use super::children::Reaped;
use super::command::Prepared;
use super::event_loop::EventLoop;
use super::job::{ActiveJob, Equipment};
use super::terminal::Terminal;
use crate::keeper::protocol::{Reply, Work, say};
use crate::keeper::receipt::Receipt;
use crate::linux::clock::Moment;
use crate::linux::sys::SingleThreaded;

/// A batch whose captured output has grown to this ends early, to bound the supervisor's memory.
const BATCH_BYTES: u64 = 16 << 20;

pub struct Keeper<'a> {
    events: EventLoop<'a>,
    equipment: Equipment,
    receipt: Receipt,
}

impl<'a> Keeper<'a> {
    pub fn new(
        single_threaded: SingleThreaded,
        line: &'a UnixStream,
        receipt: Receipt,
        terminal: Option<Terminal>,
    ) -> io::Result<Self> {
        Ok(Self {
            events: EventLoop::new(line)?,
            equipment: Equipment::new(single_threaded, terminal)?,
            receipt,
        })
    }

    pub fn serve(mut self) -> io::Result<()> {
        while !self.events.leaving {
            let Some(work) = self.events.next.take() else {
                if self.events.idle(Moment::NEVER) {
                    self.events.children.remaining(&mut Reaped::default());
                }
                continue;
            };
            let reply = match self.run(&work) {
                Ok(complete) => Reply::Done { complete },
                Err(error) => Reply::Broken(error.to_string()),
            };
            self.events.leaving |= say(self.events.line, &reply).is_err();
        }
        self.events.note_what_runs();
        self.events.children.spared.clear();
        let survivors = self.events.children.sweep(&mut Reaped::default());
        self.events.drain.finish(false);
        self.receipt.close(survivors, self.events.killed)
    }

    /// Returns whether the batch may go on after these jobs.
    fn run(&mut self, work: &Work) -> io::Result<bool> {
        let mut commands: Vec<Prepared> = work.specs.iter().map(Prepared::new).collect();
        self.equipment.io.restart();
        for job in &work.jobs {
            let is_batch_full = work.yield_at.has_passed() || self.receipt.batch_size() > BATCH_BYTES;
            if self.events.leaving || (job.may_yield && is_batch_full) {
                return Ok(false);
            }
            let command = &mut commands[job.spec];
            let active = ActiveJob::new(&mut self.events, &mut self.equipment, job, command.spec);
            let (execution, goes_on) = active.run(work.batch, command);
            self.receipt
                .add(&execution)
                .map_err(|error| io::Error::other(format!("the keeper's receipt: {error}")))?;
            self.events.pass_on_progress(true);
            self.events.drain.error.take().map_or(Ok(()), Err)?;
            if !goes_on {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
